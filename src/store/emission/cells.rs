//! The cells of ended layers, with one row for each layer of a part.

use futures_util::TryStreamExt;
use sqlx::PgExecutor;

use super::formats::cells as format;
use super::recordings::Recording;
use crate::emission::ALL_PARTS;
use crate::emission::cells::LayerCells;
use crate::error::Result;
use crate::store::{DatasetId, Hash, Tx};

/// How many layers one statement writes.
const LAYERS_PER_INSERT: usize = 200;

/// The layers of one part of a dataset, or only one of them.
#[derive(Clone, Copy)]
pub struct LayerSelection<'a> {
    pub dataset: DatasetId,
    pub part: &'a str,
    pub layer: Option<i32>,
}

/// Stores cells, in place of any that their layers have. Those of a layer that does not exist are
/// left out.
pub(crate) async fn put_all(tx: &mut Tx, dataset: DatasetId, layers: &[LayerCells]) -> Result<()> {
    for batch in layers.chunks(LAYERS_PER_INSERT) {
        let parts: Vec<&str> = batch.iter().map(|layer| layer.part.as_str()).collect();
        let numbers: Vec<i32> = batch.iter().map(|layer| layer.layer).collect();
        let sizes_mm: Vec<f32> = batch.iter().map(|layer| layer.size_mm).collect();
        let counts: Vec<i32> = batch.iter().map(|layer| layer.cells.len() as i32).collect();
        let cells: Vec<Vec<u8>> = batch
            .iter()
            .map(|layer| format::write(&layer.cells))
            .collect();

        let query = sqlx::query!(
            "insert into layer_cells (dataset_id, format, part, layer, size_mm, cell_count, cells)
             select $1, $2, new.*
             from unnest($3::text[], $4::int[], $5::real[], $6::int[], $7::bytea[])
                  as new (part, layer, size_mm, cell_count, cells)
             where exists (
                 select from layers where (dataset_id, part, layer) = ($1, new.part, new.layer)
             )
             on conflict (dataset_id, part, layer) do update
             set (format, size_mm, cell_count, cells)
               = ($2, excluded.size_mm, excluded.cell_count, excluded.cells)",
            dataset.0,
            format::FORMAT,
            &parts as _,
            &numbers,
            &sizes_mm,
            &counts,
            &cells
        );
        query.execute(&mut **tx).await?;
    }
    Ok(())
}

/// The recordings, from the bottom up, that still have the readings of selected layers without
/// cells of `size_mm`.
pub(crate) async fn recordings_to_bin(
    db: impl PgExecutor<'_>,
    selection: LayerSelection<'_>,
    size_mm: f32,
) -> Result<Vec<Recording>> {
    let query = sqlx::query!(
        r#"select r.part, r.layer, blob as "blob!: Hash"
           from layers l
           left join layer_cells using (dataset_id, part, layer)
           join recordings r
             on r.dataset_id = $1 and r.layer = l.layer and r.part in ($2, $5)
           where l.dataset_id = $1 and l.part = $2 and ($3::int is null or l.layer = $3)
             and size_mm is distinct from $4
             and blob is not null and not discarded
           order by r.layer"#,
        selection.dataset.0,
        selection.part,
        selection.layer,
        size_mm,
        ALL_PARTS
    );
    let rows = query.fetch_all(db).await?.into_iter();
    Ok(rows
        .map(|row| Recording::imported(row.part, row.layer, row.blob))
        .collect())
}

/// Keeps a recording from being replaced until the transaction ends. Returns `false` if that has
/// happened already.
pub(crate) async fn lock_recording(
    tx: &mut Tx,
    dataset: DatasetId,
    recording: &Recording,
) -> Result<bool> {
    let query = sqlx::query!(
        "select id from recordings
         where (dataset_id, part, layer, blob) = ($1, $2, $3, $4)
         for update",
        dataset.0,
        recording.part,
        recording.layer,
        recording.blob as _
    );
    Ok(query.fetch_optional(&mut **tx).await?.is_some())
}

/// What is stored for some layers. Both are 0 if nothing is.
pub struct StoredCells {
    pub count: i64,
    pub largest_size_mm: f32,
}

pub(crate) async fn summarise(
    db: impl PgExecutor<'_>,
    selection: LayerSelection<'_>,
) -> Result<StoredCells> {
    let query = sqlx::query_as!(
        StoredCells,
        r#"select coalesce(sum(cell_count), 0) as "count!",
                  coalesce(max(size_mm) filter (where cell_count > 0), 0) as "largest_size_mm!"
           from layer_cells
           where dataset_id = $1 and part = $2 and ($3::int is null or layer = $3)"#,
        selection.dataset.0,
        selection.part,
        selection.layer
    );
    Ok(query.fetch_one(db).await?)
}

/// Reads the selected layers that have ended, from the bottom up, and resizes their cells to
/// `size_mm`. A layer without stored cells is empty.
pub(crate) async fn read(
    db: impl PgExecutor<'_>,
    selection: LayerSelection<'_>,
    size_mm: f32,
) -> Result<Vec<LayerCells>> {
    let query = sqlx::query!(
        r#"select layer, size_mm as "size_mm?", format as "format?", cells as "cells?"
           from layers
           left join layer_cells using (dataset_id, part, layer)
           where dataset_id = $1 and part = $2 and ($3::int is null or layer = $3)
             and layer_end is not null
           order by layer"#,
        selection.dataset.0,
        selection.part,
        selection.layer
    );

    let mut layers = Vec::new();
    let mut rows = query.fetch(db);
    while let Some(row) = rows.try_next().await? {
        let mut layer =
            LayerCells::empty(selection.part, row.layer, row.size_mm.unwrap_or(size_mm));
        if let (Some(format), Some(bytes)) = (row.format, row.cells) {
            layer.cells = format::read(format, &bytes)?;
        }
        layer.resize(size_mm);
        layers.push(layer);
    }
    Ok(layers)
}
