insert into runs (id, experiment_id, name, status, start_time, end_time)
select id::uuid, :experiment, name, 'finished', to_timestamp(start_ms / 1000), to_timestamp(start_ms / 1000 + 1)
from new_runs;
insert into latest_metrics (run_id, key, step, timestamp_ms, value)
select id::uuid, key, 0, start_ms, value from new_metrics;
insert into params (run_id, key, value) select id::uuid, key, value from new_params;
insert into tags (run_id, key, value) select id::uuid, key, value from new_tags;
