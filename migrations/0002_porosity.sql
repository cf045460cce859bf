-- Datasets, their frames and snapshots; verdicts.

create table datasets (
    id bigint generated always as identity primary key,
    process text not null references processes,
    name text not null,
    kind text not null check (kind in ('porosity', 'emission')),
    simulated boolean not null,
    settings jsonb not null default '{}',
    created_at timestamptz not null default now(),
    unique (process, name)
);

-- A snapshot's contents are the blob that its id names. It outlives its dataset.
create table snapshots (
    id text primary key,
    dataset_id bigint references datasets on delete set null,
    dataset text not null,
    items bigint not null,
    created_at timestamptz not null default now()
);

create table run_inputs (
    run_id uuid references runs on delete cascade,
    position integer,
    snapshot text not null references snapshots,
    primary key (run_id, position)
);

create table verdicts (
    id uuid primary key,
    created_at timestamptz not null,
    process text not null,
    label text not null check (label in ('good', 'bad', 'undecidable')),
    probability float8 check (probability between 0 and 1),
    threshold float8 not null,
    reason text,
    reason_code text,
    melt_pool jsonb,
    model jsonb not null,
    simulated boolean not null,
    input_sha256 text not null,
    width_px integer not null,
    height_px integer not null,
    temperature_scale jsonb,
    -- The kept frame.
    blob text,
    dataset text,
    machine text,
    job text,
    part text,
    acquired_at timestamptz,
    layer integer,
    time_s float8,
    x_mm float8,
    y_mm float8,
    z_mm float8,
    check ((label = 'undecidable') = (reason is not null))
);
create index on verdicts (part, id) where part is not null;
create index on verdicts (job, id) where job is not null;
create index on verdicts (machine, id) where machine is not null;
create index on verdicts (label, id) where label <> 'good';

create table frames (
    id bigint generated always as identity primary key,
    dataset_id bigint not null references datasets on delete cascade,
    name text not null,
    -- Of the file as it was saved. The blob holds that file compressed.
    input_sha256 text not null,
    blob text not null,
    width_px integer not null,
    height_px integer not null,
    temperature_scale jsonb,
    melt_pool jsonb,
    simulated_pool jsonb,
    label text check (label in ('good', 'bad')),
    pore_size_mm float8,
    layer integer,
    time_s float8,
    x_mm float8,
    y_mm float8,
    z_mm float8,
    verdict_id uuid references verdicts,
    unique (dataset_id, name)
);
create index on frames (dataset_id, id);
create unique index on frames (verdict_id) where verdict_id is not null;
