-- A row says that the melt pools of a dataset's frames must be measured again. It is written with the
-- setting that outdates them, so that a restart cannot lose that work.
create table stale_pools (
    id bigint generated always as identity primary key,
    dataset_id bigint not null references datasets on delete cascade
);
