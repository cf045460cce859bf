-- Versions for stored sections, a record of how each layer was monitored, and alarms of three kinds.

-- The records in these columns are in the format that stands beside them. Format 1 of a section has 44 bytes.
alter table layer_pieces rename column outlooks to checks;
alter table layer_pieces
    add column sections_format smallint not null default 1,
    add column checks_format smallint not null default 1,
    add column section_count integer,
    set (toast_tuple_target = 8160);
update layer_pieces set section_count = length(sections) / 44;
alter table layer_pieces
    alter sections_format drop default,
    alter checks_format drop default,
    alter section_count set not null;

-- A layer of a part, whether or not it has sections.
create table layers (
    dataset_id bigint,
    part text,
    layer integer,
    -- Null while the layer is open.
    layer_end jsonb,
    -- The rest is set by live streams alone.
    monitoring jsonb,
    -- What was expected of it. Null if nothing was.
    expectation bytea,
    -- Once it has ended: the alarm that its end raised, and what it teaches the layers above.
    fault bytea,
    profile bytea,
    primary key (dataset_id, part, layer),
    foreign key (dataset_id, part) references parts on delete cascade
);

-- A file of all parts does not say whose its remainder was, so half a section stands in.
-- Format 1 of a check has the model's version in bytes 84 to 87, or 0 without a model.
insert into layers (dataset_id, part, layer, layer_end, monitoring)
select p.dataset_id, p.part, p.layer,
       case when r.state is null then jsonb_build_object(
           'longest_unlit', 0,
           'remainder', coalesce(
               case when r.part = p.part then (r.tally ->> 'remainder')::real / (d.settings #>> '{cutting,section_readings}')::real end,
               0.5)
       ) end,
       case when version > 0 then jsonb_build_object('by', 'model', 'model_version', version, 'reason', 'only its forecasts were charted')
            when version = 0 then jsonb_build_object('by', 'none', 'reason', 'there was no champion for sections of its size') end
from layer_pieces p
join datasets d on d.id = p.dataset_id
left join lateral (
    select * from recordings where dataset_id = p.dataset_id and layer = p.layer and part in (p.part, '*') limit 1
) r on true
cross join lateral (
    select case when length(checks) >= 88 then get_byte(checks, 84) + 256 * get_byte(checks, 85) + 65536 * get_byte(checks, 86) end as version
) model
where p.piece = 0;

alter table layer_pieces
    drop constraint layer_pieces_dataset_id_part_fkey,
    add foreign key (dataset_id, part, layer) references layers on delete cascade;

-- The CRC-32 of all bytes of a stream. It stays null for one that began before this column.
alter table recordings add column crc32 bigint, add column skipped_rows bigint not null default 0;

-- An alarm is known by its place in its dataset, so a layer that is sent again raises it once.
alter table alarms
    add column dataset_id bigint,
    add column kind text not null default 'hot' check (kind in ('hot', 'cold', 'sensor')),
    add column cause text not null default 'forecast',
    add column peak_section integer,
    add column peak real,
    add column height real,
    alter x_mm drop not null,
    alter y_mm drop not null,
    drop constraint alarms_stream_part_section_key;
update alarms set dataset_id = recordings.dataset_id from recordings where recordings.id = stream;
alter table alarms
    alter kind drop default,
    alter cause drop default,
    add unique (dataset_id, part, layer, section, cause);

-- What kept a file, or some of its rows, from being monitored.
create table stream_problems (
    id bigint generated always as identity primary key,
    dataset_id bigint not null references datasets on delete cascade,
    created_at timestamptz not null default now(),
    file text not null,
    detail text not null
);
create unique index on stream_problems (dataset_id, md5(file), md5(detail));
