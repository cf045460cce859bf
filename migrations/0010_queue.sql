-- A ticket now claims its job only once (see src/store/queue.rs), so the queue's own table needs no trigger.
drop function keep_ticket() cascade;
