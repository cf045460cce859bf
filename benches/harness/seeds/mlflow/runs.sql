insert into runs (run_uuid, experiment_id, name, status, start_time, end_time, source_type, lifecycle_stage, artifact_uri, user_id)
select id, :experiment, name, 'FINISHED', start_ms, start_ms + 1000, 'UNKNOWN', 'active',
    format('mlflow-artifacts:/%s/%s/artifacts', :experiment, id), ''
from new_runs;
insert into latest_metrics (run_uuid, key, step, timestamp, value, is_nan)
select id, key, 0, start_ms, value, false from new_metrics;
insert into params (run_uuid, key, value) select id, key, value from new_params;
insert into tags (run_uuid, key, value)
select id, key, value from new_tags union all select id, 'mlflow.runName', name from new_runs;
