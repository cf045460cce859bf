-- Collecting blobs, discarding old raw data, and restoring backups.

-- One row. The blob store is marked with its id, so that no other store collects these blobs.
create table store (
    id uuid primary key default gen_random_uuid(),
    swept_at timestamptz not null default now()
);
create unique index on store ((true));
insert into store default values;

alter table recordings add column ended_at timestamptz, add column discarded boolean not null default false;
update recordings set ended_at = now() where received_bytes is not null and blob is not null;

alter table jobs add column lane text not null default 'short' check (lane in ('short', 'compute', 'gpu'));
update jobs set lane = 'compute' where kind in ('train', 'solve');

-- The queue lets a stale worker delete the ticket that its successor holds, and the job would hang if that one died.
-- Only a waiting study needs no ticket. The trigger is added once the queue has made its tables.
create function keep_ticket() returns trigger language plpgsql set search_path from current as $$
begin
    perform from jobs where id = (old.payload ->> 'job')::uuid and ended_at is null and (kind <> 'study' or status = 'running');
    return case when found then null else old end;
end $$;
