-- The verdicts of part 1 again for the parts up to :parts, and :alarms simulated alarms spread over all parts.
insert into workpieces (process, job, part, machine, counts, simulated, models)
select process, job, n, machine, counts, simulated, models from workpieces, generate_series(2, :parts) as n;

-- Ids rise with time, as the service's own do, so each part's copies get a later day.
insert into verdicts
select copied.* from generate_series(2, :parts) as n, verdicts original, jsonb_populate_record(
    original,
    jsonb_build_object(
        'part', n::text,
        'part_key', n::text,
        'id', lpad(to_hex(('x' || left(id::text, 8))::bit(32)::int + n * 1318), 8, '0') || substr(id::text, 9)
    )
) as copied
order by n, original.id;

insert into alarms (id, created_at, stream, process, dataset, machine, job, part, layer, kind, cause, section, cleared_section, x_mm, y_mm, ewma, "limit", simulated)
select lpad(to_hex(n), 32, '0')::uuid, now(), n, process, 'build', machine, job, 1 + n % :parts, 1 + n % 166, 'hot', 'local', n % 240, n % 240 + 2, n % 17, 0, 1010, 1000, true
from workpieces, generate_series(1, :alarms) as n where part = '1';

update workpieces w set counts = counts || jsonb_build_object('alarms', sums.alarms, 'open_alarms', sums.alarms)
from (select part, count(*) as alarms from alarms group by part) sums where sums.part = w.part;
