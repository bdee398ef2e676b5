-- Makes it as if start.sql had just ended, whenever the dump was made.
\ir clock.sql
SET timezone = 'UTC';
SELECT pg_temp.move_times(clock_timestamp() - value::timestamptz) FROM app.kept WHERE name = 'stopped at';
