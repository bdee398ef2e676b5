SELECT greatest((SELECT max(feed_position) FROM legwork._events), (SELECT max(feed_position) FROM legwork._horizons), 0)
