-- The dataset `plates`: the simulated dataset `build`, :copies times side by side. The copies share its blobs.
insert into datasets (process, name, kind, simulated, settings, episodes)
select process, 'plates', kind, simulated, settings, episodes from datasets where name = 'build';

create temporary view copies as
select original.id as dataset_id, plates.id as copy_id, 100 * n as shift
from datasets original, datasets plates, generate_series(0, :copies - 1) as n
where original.name = 'build' and plates.name = 'plates';

insert into parts (dataset_id, part, parameters)
select copy_id, part::int + shift, parameters from parts join copies using (dataset_id);
insert into recordings (dataset_id, part, layer, blob, scale, tally)
select copy_id, part::int + shift, layer, blob, scale, tally from recordings join copies using (dataset_id);
insert into layer_pieces (dataset_id, part, layer, piece, sections, outlooks)
select copy_id, part::int + shift, layer, piece, sections, outlooks from layer_pieces join copies using (dataset_id);
