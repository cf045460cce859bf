//! Each part's layers, with their sections and outlooks.

use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use utoipa::{IntoParams, ToSchema};

use crate::emission::{LayerSections, Outlook, Section};
use crate::error::Result;
use crate::store::{DatasetId, Tx};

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
        r#"select part, layer, length(sections) / $2 as "sections!" from layers
           where dataset_id = $1 and ($3::text is null or part = $3) and ($4::int is null or layer = $4)
           order by length(part), part collate "C", layer"#,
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
        r#"select layer, sections, case when row_number() over (order by layer desc) <= $5 then outlooks else '' end as "outlooks!"
           from layers where dataset_id = $1 and part = $2 and layer <= $3 order by layer desc limit $4"#,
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

/// Adds layers, or replaces their sections and forgets their outlooks.
pub async fn put_all(tx: &mut Tx, dataset: DatasetId, layers: &[LayerSections]) -> Result<()> {
    for batch in layers.chunks(200) {
        let (parts, numbers, sections): (Vec<_>, Vec<_>, Vec<&[u8]>) = batch
            .iter()
            .map(|layer| (layer.part.as_str(), layer.layer, bytemuck::cast_slice(&layer.sections)))
            .collect();
        let query = sqlx::query!(
            "insert into layers (dataset_id, part, layer, sections) select $1, * from unnest($2::text[], $3::int[], $4::bytea[])
             on conflict (dataset_id, part, layer) do update set sections = excluded.sections, outlooks = ''",
            dataset.0,
            &parts as _,
            &numbers,
            &sections as _
        );
        query.execute(&mut **tx).await?;
    }
    Ok(())
}

pub async fn put(
    db: impl PgExecutor<'_>,
    dataset: DatasetId,
    layer: &LayerSections,
    outlooks: &[Outlook],
) -> Result<()> {
    let query = sqlx::query!(
        "insert into layers (dataset_id, part, layer, sections, outlooks) values ($1, $2, $3, $4, $5)
         on conflict (dataset_id, part, layer) do update set sections = $4, outlooks = $5",
        dataset.0,
        layer.part,
        layer.layer,
        bytemuck::cast_slice::<_, u8>(&layer.sections),
        bytemuck::cast_slice::<_, u8>(outlooks)
    );
    query.execute(db).await?;
    Ok(())
}

pub async fn clear(db: impl PgExecutor<'_>, dataset: DatasetId) -> Result<()> {
    sqlx::query!("delete from layers where dataset_id = $1", dataset.0).execute(db).await?;
    Ok(())
}
