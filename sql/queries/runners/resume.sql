DELETE FROM legwork._draining WHERE runner = $1
