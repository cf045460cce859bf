insert into metrics (run_id, key, step, timestamp_ms, value)
select :'run', key, step, timestamp_ms, value from new_points;
