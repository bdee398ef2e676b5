DELETE FROM legwork._clock
