//! Each part's layers, with their sections and outlooks.

use std::ops::Range;

use bytemuck::cast_slice;
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use utoipa::{IntoParams, ToSchema};

use crate::emission::{LayerSections, Outlook, Section};
use crate::error::Result;
use crate::store::{DatasetId, Tx};

/// So many sections and outlooks fit in a row that Postgres keeps in line.
const PIECE: usize = 12;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct LayerSummary {
    pub part: String,
    pub layer: i32,
    pub sections: i32,
}

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct LayerFilter {
    pub part: Option<String>,
    pub layer: Option<i32>,
}

pub struct StoredLayer {
    pub sections: LayerSections,
    /// As they were made live; empty for an imported layer.
    pub outlooks: Vec<Outlook>,
}

/// Parts in the order of their numbers, and their layers from the bottom up.
pub async fn list(
    db: impl PgExecutor<'_>,
    dataset: DatasetId,
    filter: &LayerFilter,
) -> Result<Vec<LayerSummary>> {
    let query = sqlx::query_as!(
        LayerSummary,
        r#"select part, layer, sum(length(sections))::int / $2 as "sections!" from layer_pieces
           where dataset_id = $1 and ($3::text is null or part = $3) and ($4::int is null or layer = $4)
           group by part, layer order by length(part), part collate "C", layer"#,
        dataset.0,
        size_of::<Section>() as i32,
        filter.part,
        filter.layer
    );
    Ok(query.fetch_all(db).await?)
}

/// The highest `count` layers of `part` up to `top`, from the bottom up. Only the highest
/// `with_outlooks` come with their outlooks.
pub async fn up_to(
    db: impl PgExecutor<'_>,
    dataset: DatasetId,
    part: &str,
    top: i32,
    count: usize,
    with_outlooks: usize,
) -> Result<Vec<StoredLayer>> {
    let query = sqlx::query!(
        r#"select wanted.layer, whole.sections as "sections!", coalesce(whole.outlooks, '') as "outlooks!"
           from (
               select layer, row_number() over (order by layer desc) as depth from layer_pieces
               where dataset_id = $1 and part = $2 and layer <= $3 and piece = 0 order by layer desc limit $4
           ) wanted, lateral (
               select string_agg(sections, '' order by piece) as sections,
                      string_agg(outlooks, '' order by piece) filter (where depth <= $5) as outlooks
               from layer_pieces where dataset_id = $1 and part = $2 and layer = wanted.layer
           ) whole
           order by wanted.layer desc"#,
        dataset.0,
        part,
        top,
        count as i64,
        with_outlooks as i64
    );
    let rows = query.fetch_all(db).await?.into_iter().rev();
    let layers = rows.map(|row| StoredLayer {
        sections: LayerSections {
            part: part.into(),
            layer: row.layer,
            sections: bytemuck::pod_collect_to_vec(&row.sections),
        },
        outlooks: bytemuck::pod_collect_to_vec(&row.outlooks),
    });
    Ok(layers.collect())
}

/// Adds whole layers.
pub async fn put_all(tx: &mut Tx, dataset: DatasetId, layers: &[LayerSections]) -> Result<()> {
    for batch in layers.chunks(200) {
        put(tx, dataset, batch.iter().map(|layer| (layer, 0, 0..layer.sections.len(), &[][..])).collect())
            .await?;
    }
    Ok(())
}

/// Stores a streamed layer, whose first `unchanged` sections and outlooks are stored already.
pub async fn extend(tx: &mut Tx, dataset: DatasetId, layer: &StoredLayer, unchanged: usize) -> Result<()> {
    let pieces = layer.outlooks.chunks(PIECE).enumerate().skip(unchanged / PIECE).map(|(piece, outlooks)| {
        (&layer.sections, piece as i32, piece * PIECE..piece * PIECE + outlooks.len(), outlooks)
    });
    put(tx, dataset, pieces.collect()).await
}

/// A piece's layer, its number, its range of sections, and their outlooks.
type Piece<'a> = (&'a LayerSections, i32, Range<usize>, &'a [Outlook]);

async fn put(tx: &mut Tx, dataset: DatasetId, pieces: Vec<Piece<'_>>) -> Result<()> {
    let (parts, layers, numbers): (Vec<_>, Vec<_>, Vec<_>) =
        pieces.iter().map(|&(layer, number, ..)| (layer.part.as_str(), layer.layer, number)).collect();
    let (sections, outlooks): (Vec<&[u8]>, Vec<&[u8]>) = pieces
        .into_iter()
        .map(|(layer, _, range, outlooks)| (cast_slice(&layer.sections[range]), cast_slice(outlooks)))
        .collect();
    let query = sqlx::query!(
        "insert into layer_pieces select $1, * from unnest($2::text[], $3::int[], $4::int[], $5::bytea[], $6::bytea[])
         on conflict (dataset_id, part, layer, piece) do update set sections = excluded.sections, outlooks = excluded.outlooks",
        dataset.0,
        &parts as _,
        &layers,
        &numbers,
        &sections as _,
        &outlooks as _
    );
    query.execute(&mut **tx).await?;
    Ok(())
}

pub async fn clear(db: impl PgExecutor<'_>, dataset: DatasetId) -> Result<()> {
    sqlx::query!("delete from layer_pieces where dataset_id = $1", dataset.0).execute(db).await?;
    Ok(())
}
