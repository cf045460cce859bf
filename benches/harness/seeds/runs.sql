-- The runs numbered :first to :last, the same for both sides. Each has 10 metrics, 10 params and 2 tags.
create temporary view new_runs as
select n, md5(n::text) as id, 'run-' || n as name, 1700000000000 + n * 1000::bigint as start_ms
from generate_series(:first, :last) as n;

create temporary view new_metrics as
select id, 'metric_' || k as key, abs(hashint8extended(n, k) % 1000000007) / 1000000007::float8 as value, start_ms
from new_runs, generate_series(0, 9) as k order by n, k;

create temporary view new_params as
select id, 'param_' || k as key, 'choice_' || abs(hashint8extended(n, 100 + k) % 4) as value
from new_runs, generate_series(0, 9) as k order by n, k;

create temporary view new_tags as
select id, 'tag_' || k as key, 'group_' || n % 7 as value
from new_runs, generate_series(0, 1) as k order by n, k;
