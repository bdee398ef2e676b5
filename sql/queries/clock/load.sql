SELECT lead, writable_since FROM legwork._clock
