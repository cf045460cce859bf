create schema peer;

create table peer.verdicts (
    id uuid primary key,
    label text not null,
    probability float8,
    threshold float8 not null,
    reason text,
    melt_pool jsonb not null,
    model text not null,
    input_sha256 text not null,
    width_px integer not null,
    height_px integer not null,
    created_at timestamptz not null default now()
);

create table peer.events (
    id bigint generated always as identity primary key,
    created_at timestamptz not null default now(),
    kind text not null,
    data jsonb not null
);

create table peer.layers (
    dataset text,
    part text,
    layer integer,
    file text not null,
    sections bytea not null,
    primary key (dataset, part, layer)
);

alter table peer.layers alter sections set storage external;
