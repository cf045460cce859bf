-- A metric of :points points, the same for both sides.
create temporary view new_points as
select 'loss' as key, step, 1700000000000 + step as timestamp_ms, 1 / sqrt(step::float8) as value
from generate_series(1, :points) as step;
