-- What an MES asks about: parts, the alarms of live streams, dispositions; and its webhooks.

-- A printed part. Its job is '' where the caller named none.
create table workpieces (
    id bigint generated always as identity primary key,
    process text not null,
    job text not null,
    part text not null,
    machine text,
    expected_frames integer check (expected_frames > 0),
    created_at timestamptz not null default now(),
    closed_at timestamptz,
    unique (process, job, part),
    check (closed_at is null or expected_frames is not null)
);
insert into workpieces (process, job, part, machine, created_at)
select process, coalesce(job, ''), part, min(machine), min(created_at) from verdicts
where part is not null group by 1, 2, 3 order by 5;
create index on verdicts (process, part, coalesce(job, '')) where part is not null;
create index on verdicts (id) where label <> 'good';

-- An alarm outlives its dataset, so it refers to the stream that raised it without a constraint.
create table alarms (
    id uuid primary key,
    created_at timestamptz not null,
    stream bigint not null,
    process text not null,
    dataset text not null,
    machine text,
    job text not null,
    part text not null,
    layer integer not null,
    section integer not null,
    cleared_section integer,
    x_mm real not null,
    y_mm real not null,
    ewma real not null,
    "limit" real not null,
    model jsonb,
    simulated boolean not null,
    unique (stream, part, section)
);
create index on alarms (process, job, part);

-- Corrections append, and the last one stands.
create table dispositions (
    id bigint generated always as identity primary key,
    created_at timestamptz not null default now(),
    verdict_id uuid references verdicts on delete cascade,
    alarm_id uuid references alarms on delete cascade,
    decision text not null check (decision in ('accepted', 'rejected')),
    note text,
    actor text not null,
    -- What CT had found when the decision was made.
    ct_label text,
    check (num_nonnulls(verdict_id, alarm_id) = 1)
);
create index on dispositions (verdict_id, id) where verdict_id is not null;
create index on dispositions (alarm_id, id) where alarm_id is not null;

-- The last CT result of a verdict's frame, kept when that frame or its dataset is deleted.
create table ct_results (
    verdict_id uuid primary key references verdicts on delete cascade,
    label text check (label in ('good', 'bad'))
);
insert into ct_results select verdict_id, label from frames where verdict_id is not null and label is not null;
create function keep_ct_result() returns trigger language plpgsql as $$
begin
    insert into ct_results values (new.verdict_id, new.label) on conflict (verdict_id) do update set label = excluded.label;
    return null;
end $$;
create trigger labelled after insert on frames for each row
    when (new.verdict_id is not null and new.label is not null) execute function keep_ct_result();
create trigger relabelled after update of label on frames for each row
    when (new.verdict_id is not null and new.label is distinct from old.label) execute function keep_ct_result();

-- The event log is the outbox, and each webhook has its place in it.
create table webhooks (
    id uuid primary key,
    url text not null,
    secret text not null,
    kinds text[] not null,
    process text,
    enabled boolean not null default true,
    after bigint not null,
    failures integer not null default 0,
    -- Until then, the server that holds the lease delivers, or nobody does.
    due_at timestamptz not null default now(),
    lease uuid,
    created_at timestamptz not null default now()
);

create table deliveries (
    id bigint generated always as identity primary key,
    webhook_id uuid not null references webhooks on delete cascade,
    event_id bigint not null,
    attempt integer not null,
    status integer,
    error text,
    duration_ms integer not null,
    created_at timestamptz not null default now()
);
create index on deliveries (webhook_id, id);
