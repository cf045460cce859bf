-- Seeding is not timed, so it skips the checks of foreign keys and the wait for the disk.
set session_replication_role = replica;
set synchronous_commit = off;
set work_mem = '256MB';
