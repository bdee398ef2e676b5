-- The WAL writer starts when recovery ends: after a start, a backend's crash or a promotion.
SELECT backend_start FROM pg_stat_get_activity(NULL) WHERE backend_type = 'walwriter'
