insert into metrics (run_uuid, key, step, timestamp, value, is_nan)
select :'run', key, step, timestamp_ms, value, false from new_points;
