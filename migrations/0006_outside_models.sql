-- Runs and models that come from elsewhere: through MLflow's client, or as uploads.

-- The datasets and logged models that a run read or wrote, as MLflow describes them.
alter table runs add column links jsonb not null default '{}';

-- Checking it row by row would double the cost of logging. `latest_metrics` checks each key.
alter table metrics drop constraint metrics_run_id_fkey;

create table logged_models (
    id uuid primary key,
    experiment_id bigint not null references experiments,
    name text not null,
    model_type text,
    source_run_id uuid,
    status text not null default 'PENDING' check (status in ('PENDING', 'READY', 'UPLOAD_FAILED')),
    params jsonb not null,
    tags jsonb not null,
    metrics jsonb not null default '{}',
    created_at timestamptz not null default now(),
    updated_at timestamptz not null default now()
);
create index on logged_models (experiment_id);

-- An artifact's owner is a run, a logged model, or a version, which keeps its own list of files.
alter table artifacts drop constraint artifacts_run_id_fkey;
alter table artifacts rename column run_id to owner;
alter table artifacts alter path type text collate "C";

alter table model_versions
    add column id uuid not null unique default gen_random_uuid(),
    -- Null for a version that is not ONNX.
    alter blob drop not null,
    -- Whether the file was trained elsewhere.
    add column uploaded boolean not null default false,
    add column source text,
    add column run_link text,
    -- What the promotion gate reads. Only Meltwatch's own training and evaluations write it.
    add column scores jsonb,
    -- For a file that only declares its inputs: the rest of its recipe, from its first evaluation.
    add column recipe jsonb;
update model_versions v set scores = (select jsonb_object_agg(key, value) from latest_metrics where run_id = v.run_id);
insert into artifacts select id, 'model.onnx', blob, size_bytes from model_versions;
