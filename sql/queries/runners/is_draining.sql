SELECT true FROM legwork._draining WHERE runner = $1
