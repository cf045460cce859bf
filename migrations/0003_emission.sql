-- Emission datasets, live streams, and studies.

-- Where the build is known to have overheated. Null if nobody knows.
alter table datasets add column episodes jsonb;

create table parts (
    dataset_id bigint references datasets on delete cascade,
    part text,
    parameters jsonb not null,
    primary key (dataset_id, part)
);

-- One layer file, imported or streamed. Its part is '*' if it holds all parts.
create table recordings (
    id bigint generated always as identity primary key,
    dataset_id bigint not null references datasets on delete cascade,
    part text not null,
    layer integer not null,
    -- The packed readings, once the layer has ended.
    blob text,
    scale jsonb,
    tally jsonb not null default '{}',
    -- Of a stream: its length, its first bytes, and what the next chunk continues from.
    received_bytes bigint,
    head bytea,
    state bytea,
    unique (dataset_id, part, layer),
    check ((blob is null) = (state is not null))
);

-- The packed readings of a layer that is still open.
create table recording_chunks (
    recording_id bigint references recordings on delete cascade,
    end_offset bigint,
    frames bytea not null,
    primary key (recording_id, end_offset)
);

-- A layer of a part: its sections, and for a streamed one the outlook after each, as arrays of
-- fixed-size records. A row for each section would make a build 640,000 rows, so an imported layer
-- is one piece. A streamed one has several, so that a chunk rewrites only the last.
create table layer_pieces (
    dataset_id bigint,
    part text,
    layer integer,
    piece integer,
    sections bytea not null,
    outlooks bytea not null,
    primary key (dataset_id, part, layer, piece),
    foreign key (dataset_id, part) references parts on delete cascade
);

-- These bytes are packed or noisy already; compressing them would only slow each chunk.
-- Nor is it worth moving them out of a row that fits its page.
alter table recordings alter state set storage external, set (toast_tuple_target = 8160);
alter table recording_chunks alter frames set storage external, set (toast_tuple_target = 8160);
alter table layer_pieces alter sections set storage external, alter outlooks set storage external;

-- A study is a job. Its runs are known to it by the hashes of their settings.
alter table runs add column study_id uuid references jobs, add column study_key text;
create unique index on runs (study_id, study_key) where study_id is not null;
create index on jobs (kind, id);
