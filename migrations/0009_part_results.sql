-- Parts with running counts and a coverage for each sensor, CT results as rows of their own, events that expire,
-- and narrower roles.

alter table api_keys
    drop constraint api_keys_role_check,
    add check (role in ('read', 'ingest', 'review', 'train', 'submit', 'admin'));

-- Events ---------------------------------------------------------------------------------------------------------

-- Sections are only broadcast now. Their datasets still hold them.
delete from events where kind = 'section';
create index on events (kind, id);

-- The last event of each process and kind that has expired, so that a reader who missed one is told.
create table expired_events (
    process text,
    kind text,
    last_id bigint not null,
    primary key (process, kind)
);

update events set data = '{"kind": "hot", "cause": "forecast"}' || data where kind = 'alarm';
update events
set data = jsonb_set(data, '{counts}', '{"layers": 0, "monitored_layers": 0, "open_layers": 0, "open_unmonitored": 0}' || (data -> 'counts'))
where kind = 'part';

-- Parts' names ---------------------------------------------------------------------------------------------------

-- What `formats::part_name` gave at the time of this migration.
create function pg_temp.part_key(name text) returns text language sql immutable as $$
    select case when name ~* '^\s*(part[_ -]*)?[0-9]+([.,]0+)?\s*$' then substring(name from '[0-9]+')::numeric::text
                else regexp_replace(name, '^\s+|\s+$', '', 'g') end
$$;

alter table workpieces
    -- `part` is the name's one spelling. This is how its frames or its declaration spelled it, if otherwise.
    add column spelling text,
    add column expected_layers integer check (expected_layers > 0),
    -- How many layers lie between its lowest and its highest, both included.
    add column layer_span integer not null default 0,
    add column counts jsonb not null default '{
        "frames": 0, "good": 0, "bad": 0, "undecidable": 0, "alarms": 0, "layers": 0, "monitored_layers": 0, "open_layers": 0,
        "open_bad": 0, "open_undecidable": 0, "open_alarms": 0, "open_unmonitored": 0, "open_pores": 0, "rejected": 0}',
    add column simulated boolean not null default false,
    add column models jsonb not null default '[]',
    -- What the last `part` event before this migration said. It is cleared once a server has checked that it still holds.
    add column evaluation_before_upgrade text,
    drop constraint workpieces_check,
    add check (closed_at is null or num_nonnulls(expected_frames, expected_layers) > 0),
    set (fillfactor = 50);

-- The audit log names the part that an entry concerns.
alter table audit add column process text, add column job text, add column part text;
update audit set (process, job, part) = (w.process, nullif(w.job, ''), pg_temp.part_key(w.part)) from workpieces w
where subject = format('part %s %s in the process %s', w.part, coalesce('of job ' || nullif(w.job, ''), 'without a job'), w.process);
update audit set (process, job, part) = (a.process, a.job, a.part) from alarms a where subject = 'alarm ' || a.id;
update audit set (process, job, part) = (v.process, v.job, pg_temp.part_key(v.part)) from verdicts v
where action in ('dispose', 'label') and right(subject, 36) = v.id::text and v.part is not null;
update audit set process = coalesce(
    detail ->> 'process',
    substring(subject from '^process (.*)'),
    (select process from registered_models where name = substring(subject from '^(?:alias|version) ([^@/]*)'))
) where process is null;
create index on audit (part, id) where part is not null;

-- Parts whose names are spellings of one become one. It needs the frames of all, and is closed if all that were declared are.
create temporary table merged_parts as
select min(id) as id, process, job, pg_temp.part_key(part) as part,
       min(part) filter (where part <> pg_temp.part_key(part)) as spelling, min(machine) as machine,
       sum(expected_frames) as expected_frames,
       case when count(closed_at) = count(expected_frames) then max(closed_at) end as closed_at
from workpieces group by 2, 3, 4;
delete from workpieces where id not in (select id from merged_parts);
update workpieces w
set (part, spelling, machine, expected_frames, closed_at) = (m.part, m.spelling, m.machine, m.expected_frames, m.closed_at)
from merged_parts m where m.id = w.id;
drop table merged_parts;

-- CT results -----------------------------------------------------------------------------------------------------

drop function keep_ct_result cascade;

-- Corrections append, and the last one stands. A null label withdraws the result.
alter table ct_results
    drop constraint ct_results_pkey,
    add column id bigint generated always as identity primary key,
    add column pore_size_mm float8,
    -- Both are null for a result from before this migration.
    add column actor text,
    add column created_at timestamptz;
alter table ct_results alter created_at set default now();
update ct_results c set pore_size_mm = f.pore_size_mm from frames f where f.verdict_id = c.verdict_id;
create index on ct_results (verdict_id, id);

-- A disposition answers the CT result that stood when it was made, unless the audit log shows a change since.
alter table dispositions add column ct_result_id bigint;
update dispositions d set ct_result_id = c.id from ct_results c
where c.verdict_id = d.verdict_id and c.label = d.ct_label and not exists (
    select from audit
    where action = 'label' and right(subject, 36) = d.verdict_id::text and audit.created_at > d.created_at
      and detail -> 'before' is distinct from detail -> 'label'
);
alter table dispositions drop column ct_label;

-- Verdicts -------------------------------------------------------------------------------------------------------

insert into processes (name) select process from verdicts union select process from workpieces on conflict do nothing;
alter table workpieces add foreign key (process) references processes;
alter table verdicts
    add foreign key (process) references processes,
    add column part_key text,
    add column trial boolean not null default false,
    add column repeat_of uuid,
    add column review text not null default 'none' check (review in ('none', 'open', 'decided'));
drop index verdicts_part_id_idx, verdicts_process_part_coalesce_idx, verdicts_id_idx;
update verdicts set part_key = pg_temp.part_key(part) where part is not null;

-- The same bytes for the same place and time of a part are one frame.
create function frame_key(verdict_process text, job text, input_sha256 text, layer integer, time_s float8,
                          x_mm float8, y_mm float8, z_mm float8, acquired_at timestamptz)
returns uuid language sql immutable parallel safe set extra_float_digits = 1 as $$
    select md5(row(verdict_process, job, input_sha256, layer, time_s, x_mm, y_mm, z_mm, extract(epoch from acquired_at))::text)::uuid
$$;

-- Only good verdicts that nobody has touched become trials or repeats, so no part's result gets better by this.
update verdicts v set trial = true
where label = 'good' and part is not null
  and not exists (select from ct_results where verdict_id = v.id) and not exists (select from dispositions where verdict_id = v.id)
  and (model ->> 'name', model ->> 'version') not in (
      select data ->> 'model', data ->> 'version' from events where kind = 'alias' and data ->> 'alias' = 'champion' and data ->> 'version' is not null
      union select model, version::text from aliases where alias = 'champion'
  );
update verdicts v set repeat_of = first_id
from (
    select id, first_value(id) over (
        partition by process, job, part_key, input_sha256, layer, time_s, x_mm, y_mm, z_mm, acquired_at order by id
    ) as first_id
    from verdicts where label = 'good' and part is not null and not trial
) frame
where frame.id = v.id and first_id <> v.id
  and not exists (select from ct_results where verdict_id = v.id) and not exists (select from dispositions where verdict_id = v.id);

create temporary view judged as
select v.*, d.decision, coalesce(ct.label = 'bad' and d.ct_result_id is distinct from ct.id, false) as has_open_pore
from verdicts v
left join ct_results ct on ct.verdict_id = v.id
left join (select distinct on (verdict_id) * from dispositions order by verdict_id, id desc) d on d.verdict_id = v.id
where repeat_of is null and not trial;

update verdicts v set review = case when has_open_pore or decision is null then 'open' else 'decided' end
from judged j where j.id = v.id and (has_open_pore or decision is not null or j.label <> 'good');

create index on verdicts (part_key, job, id) where part_key is not null;
create index on verdicts (part_key, frame_key(process, job, input_sha256, layer, time_s, x_mm, y_mm, z_mm, acquired_at))
    where part_key is not null and repeat_of is null and not trial;
create index flagged_verdicts on verdicts (id) where review <> 'none';
create index open_verdicts on verdicts (id) where review = 'open';

-- Layers ---------------------------------------------------------------------------------------------------------

-- A live layer, as evidence of its part. Like an alarm, it outlives its dataset.
create table part_layers (
    id uuid primary key default gen_random_uuid(),
    workpiece_id bigint not null references workpieces on delete cascade,
    layer integer not null,
    dataset_id bigint not null,
    dataset text not null,
    coverage text not null check (coverage in ('open', 'monitored', 'first', 'unmonitored', 'deleted')),
    monitoring jsonb not null,
    edition integer not null default 0,
    unique (workpiece_id, layer, dataset_id)
);
create index on part_layers (dataset_id, layer);

-- An alarm's or a layer's edition rises whenever its evidence changes. An acceptance holds for one edition.
alter table alarms add column edition integer not null default 0;

alter table dispositions
    add column edition integer not null default 0,
    add column layer_id uuid references part_layers on delete cascade,
    drop constraint dispositions_check,
    add check (num_nonnulls(verdict_id, alarm_id, layer_id) = 1);
create index on dispositions (layer_id, id) where layer_id is not null;

-- A finding's `last` disposition, unless that accepted another edition than the present one.
create function standing_disposition(last dispositions, edition integer) returns json language sql stable parallel safe as $$
    select case when last.decision = 'rejected' or last.edition = edition then to_json(last) end
$$;

create temporary view live_layers as
select d.process, coalesce(d.settings ->> 'job', d.name) as job, d.settings ->> 'machine' as machine, d.name as dataset, d.simulated, l.*,
       l.layer = min(l.layer) over (partition by d.process, coalesce(d.settings ->> 'job', d.name), part) as is_lowest
from layers l join datasets d on d.id = dataset_id where monitoring is not null;

insert into workpieces (process, job, part, machine)
select process, job, part, min(machine) from live_layers group by 1, 2, 3 on conflict do nothing;

insert into part_layers (workpiece_id, layer, dataset_id, dataset, coverage, monitoring)
select w.id, layer, dataset_id, dataset,
       case when layer_end is null then 'open'
            when monitoring ->> 'by' <> 'none' then 'monitored'
            when is_lowest and monitoring ->> 'reason' like 'there is no layer below%' then 'first'
            else 'unmonitored' end,
       monitoring
from live_layers join workpieces w using (process, job, part);

-- Counts ---------------------------------------------------------------------------------------------------------

update workpieces w set counts = w.counts || sums.counts, simulated = w.simulated or sums.simulated, machine = coalesce(w.machine, sums.machine)
from (
    select process, coalesce(job, '') as job, part_key as part, bool_or(simulated) as simulated, min(machine) as machine, jsonb_build_object(
        'frames', count(distinct (input_sha256, layer, time_s, x_mm, y_mm, z_mm, acquired_at)),
        'good', count(*) filter (where label = 'good'),
        'bad', count(*) filter (where label = 'bad'),
        'undecidable', count(*) filter (where label = 'undecidable'),
        'open_bad', count(*) filter (where label = 'bad' and decision is null),
        'open_undecidable', count(*) filter (where label = 'undecidable' and decision is null),
        'open_pores', count(*) filter (where has_open_pore),
        'rejected', count(*) filter (where decision = 'rejected')
    ) as counts
    from judged group by 1, 2, 3
) sums
where (sums.process, sums.job, sums.part) = (w.process, w.job, w.part);

update workpieces w
set simulated = w.simulated or sums.simulated, counts = w.counts || jsonb_build_object(
        'alarms', alarms, 'open_alarms', open_alarms, 'rejected', (w.counts -> 'rejected')::bigint + rejected)
from (
    select process, job, part, bool_or(simulated) as simulated, count(*) as alarms,
           count(*) filter (where decision is null) as open_alarms, count(*) filter (where decision = 'rejected') as rejected
    from alarms a left join (select distinct on (alarm_id) * from dispositions order by alarm_id, id desc) d on d.alarm_id = a.id
    group by 1, 2, 3
) sums
where (sums.process, sums.job, sums.part) = (w.process, w.job, w.part);

update workpieces w set counts = w.counts || sums.counts, simulated = w.simulated or sums.simulated, layer_span = sums.layer_span
from (
    select workpiece_id, max(layer) - min(layer) + 1 as layer_span, bool_or(simulated) as simulated, jsonb_build_object(
        'layers', count(distinct layer) filter (where coverage <> 'open'),
        'monitored_layers', count(distinct layer) filter (where coverage = 'monitored'),
        'open_layers', count(*) filter (where coverage = 'open'),
        'open_unmonitored', count(*) filter (where coverage = 'unmonitored')
    ) as counts
    from part_layers join datasets d on d.id = dataset_id group by 1
) sums
where workpiece_id = w.id;

update workpieces w set models = lineage.models
from (
    select process, job, part, jsonb_agg(model || jsonb_build_object('snapshots', array(
               select snapshot from run_inputs where run_id = (model ->> 'run_id')::uuid order by position))) as models
    from (
        select process, coalesce(job, '') as job, part_key as part, model - 'provider' as model from judged
        union select process, job, part, model - 'provider' from alarms where jsonb_typeof(model) = 'object'
    ) used
    group by 1, 2, 3
) lineage
where (lineage.process, lineage.job, lineage.part) = (w.process, w.job, w.part);

update workpieces w set evaluation_before_upgrade = told.evaluation
from (
    select distinct on (1, 2, 3) process, coalesce(data ->> 'job', '') as job, pg_temp.part_key(data ->> 'part') as part, data ->> 'evaluation' as evaluation
    from events where kind = 'part' order by 1, 2, 3, id desc
) told
where (told.process, told.job, told.part) = (w.process, w.job, w.part);

drop view judged, live_layers;
drop function pg_temp.part_key;
