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
insert into layers (dataset_id, part, layer, layer_end)
select copy_id, part::int + shift, layer, layer_end from layers join copies using (dataset_id);
insert into layer_pieces (dataset_id, part, layer, piece, section_count, sections_format, sections, checks_format, checks)
select copy_id, part::int + shift, layer, piece, section_count, sections_format, sections, checks_format, checks
from layer_pieces join copies using (dataset_id);
