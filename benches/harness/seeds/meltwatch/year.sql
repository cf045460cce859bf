-- A plant's history: :parts closed parts, 20 to a job and named 1 to 20, of :frames simulated verdicts each, with all
-- their events. One verdict in 200 is bad, and those of the newest 20 parts wait for a review.
\set model '{"name": "porosity", "version": 1, "sha256": "0", "run_id": null, "provider": "cpu", "snapshots": []}'

create temporary view printed as
select n, 'J-' || (n - 1) / 20 as job, (1 + (n - 1) % 20)::text as part, 'M-' || (n - 1) / 20 % 8 as machine,
       n > :parts - 20 as is_open, now() - interval '1 year' * (:parts - n) / :parts as created_at
from generate_series(1, :parts) as n;

insert into workpieces (process, job, part, machine, expected_frames, simulated, models, created_at, closed_at)
select 'default', job, part, machine, :frames, true, jsonb_build_array(:'model'::jsonb), created_at, created_at from printed;
update workpieces set counts = counts || jsonb_build_object(
    'frames', :frames, 'good', :frames - :frames / 200, 'bad', :frames / 200, 'open_bad', (id > :parts - 20)::int * :frames / 200);

insert into verdicts (id, created_at, process, label, probability, threshold, model, simulated, input_sha256, width_px, height_px,
                      machine, job, part, part_key, layer, review)
select (lpad(to_hex(n), 16, '0') || lpad(to_hex(frame), 16, '0'))::uuid, created_at, 'default',
       case when is_bad then 'bad' else 'good' end, is_bad::int, 0.5, :'model', true, lpad(to_hex(frame), 64, '0'), 200, 201,
       machine, job, part, part, frame / 25, case when not is_bad then 'none' when is_open then 'open' else 'decided' end
from printed, generate_series(1, :frames) as frame, lateral (select frame % 200 = 0 as is_bad) outcome;

insert into dispositions (verdict_id, decision, actor) select id, 'accepted', 'seed' from verdicts where review = 'decided';

-- The event of a part follows those of its verdicts.
insert into events (id, created_at, process, kind, data) overriding system value
select n * (:frames + 1) + frame, created_at, 'default', 'verdict',
       jsonb_build_object('id', lpad(to_hex(n), 16, '0') || lpad(to_hex(frame), 16, '0'), 'label', 'good', 'probability', 0,
                          'machine', machine, 'job', job, 'part', part, 'layer', frame / 25, 'simulated', true)
from printed, generate_series(0, :frames - 1) as frame
union all
select id * (:frames + 1) + :frames, created_at, process, 'part',
       to_jsonb(w) || jsonb_build_object('evaluation', 'OK', 'reasons', '[]'::jsonb)
from workpieces w
order by 1;
select setval('events_id_seq', max(id)) from events;
