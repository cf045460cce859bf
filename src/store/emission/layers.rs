//! The table `layers`, which has one row for each layer of each part in a dataset.
//!
//! A row says how the layer ended. For a live layer it also holds what monitoring needs: the
//! expectation while the layer is open, and its profile and its fault once it has ended. The
//! sections are stored by [`pieces`].

use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use sqlx::types::Json;
use utoipa::{IntoParams, ToSchema};

use super::formats::documents;
pub use super::layer_id::LayerId;
use super::pieces;
use crate::emission::alarms::{Expectation, LayerConclusion, LayerHistory, Monitoring, Profile};
use crate::emission::{LayerEnd, LayerSections};
use crate::error::Result;
use crate::store::{DatasetId, Tx};

/// How many whole layers one statement writes.
const LAYERS_PER_INSERT: usize = 200;

/// One layer of one part, without its sections.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct LayerSummary {
    pub part: String,
    pub layer: i32,
    /// The number of its sections.
    pub sections: i32,
    pub ended: bool,
    /// How it was monitored while it was scanned. Null for an imported layer.
    pub monitoring: Option<Monitoring>,
}

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct LayerFilter {
    pub part: Option<String>,
    pub layer: Option<i32>,
}

/// Lists a dataset's layers: parts in the order of their numbers, and each from the bottom up.
pub(crate) async fn list(
    db: impl PgExecutor<'_>,
    dataset: DatasetId,
    filter: &LayerFilter,
) -> Result<Vec<LayerSummary>> {
    // The order of parts is that of `formats::part_order`: shorter names first, so 2 before 10.
    // The sections are counted by a correlated subquery. Until a new dataset has been analysed, a
    // join with its counts is planned as a nested loop, and takes quadratic time.
    let query = sqlx::query!(
        r#"select part,
                  layer,
                  (
                      select coalesce(sum(section_count), 0)::int
                      from layer_pieces pieces
                      where (pieces.dataset_id, pieces.part, pieces.layer)
                          = (layers.dataset_id, layers.part, layers.layer)
                  ) as "sections!",
                  layer_end is not null as "ended!",
                  monitoring as "monitoring: Json<Monitoring>"
           from layers
           where dataset_id = $1
             and ($2::text is null or part = $2)
             and ($3::int is null or layer = $3)
           order by length(part), part collate "C", layer"#,
        dataset.0,
        filter.part,
        filter.layer
    );
    let rows = query.fetch_all(db).await?;

    let summaries = rows.into_iter().map(|row| LayerSummary {
        part: row.part,
        layer: row.layer,
        sections: row.sections,
        ended: row.ended,
        monitoring: row.monitoring.map(|Json(monitoring)| monitoring),
    });
    Ok(summaries.collect())
}

/// Stores whole layers with their sections.
///
/// After a recut, the row of a live layer exists already. It keeps its record of monitoring.
pub(crate) async fn put_all(
    tx: &mut Tx,
    dataset: DatasetId,
    layers: &[LayerSections],
) -> Result<()> {
    for batch in layers.chunks(LAYERS_PER_INSERT) {
        let parts: Vec<&str> = batch.iter().map(|layer| layer.part.as_str()).collect();
        let numbers: Vec<i32> = batch.iter().map(|layer| layer.layer).collect();
        let ends: Vec<Option<Json<LayerEnd>>> =
            batch.iter().map(|layer| layer.end.map(Json)).collect();

        let query = sqlx::query!(
            "insert into layers (dataset_id, part, layer, layer_end)
             select $1, *
             from unnest($2::text[], $3::int[], $4::jsonb[])
             on conflict (dataset_id, part, layer) do update
             set layer_end = excluded.layer_end",
            dataset.0,
            &parts as _,
            &numbers,
            &ends as _
        );
        query.execute(&mut **tx).await?;

        pieces::put_whole_layers(tx, dataset, batch).await?;
    }
    Ok(())
}

/// Deletes all sections and cells of a dataset, and everything that was computed from them.
///
/// The row of a live layer stays, because it records how that layer was monitored.
pub(crate) async fn delete_sections(db: impl PgExecutor<'_>, dataset: DatasetId) -> Result<()> {
    let query = sqlx::query!(
        "with sections as (
             delete from layer_pieces
             where dataset_id = $1
         ), cells as (
             delete from layer_cells
             where dataset_id = $1
         ), imported as (
             delete from layers
             where dataset_id = $1 and monitoring is null
         )
         update layers
         set expectation = null, fault = null, profile = null
         where dataset_id = $1 and monitoring is not null",
        dataset.0
    );
    query.execute(db).await?;
    Ok(())
}

impl LayerId<'_> {
    /// Adds a live layer, and returns how it is monitored.
    ///
    /// That is `monitoring`, unless an earlier release has recorded something for this layer.
    pub async fn begin(
        self,
        db: impl PgExecutor<'_>,
        expectation: Option<&Expectation>,
        monitoring: &Monitoring,
    ) -> Result<Monitoring> {
        let expectation = expectation.map(documents::write).transpose()?;

        let query = sqlx::query_scalar!(
            r#"insert into layers (dataset_id, part, layer, expectation, monitoring)
               values ($1, $2, $3, $4, $5)
               on conflict (dataset_id, part, layer) do update
               set expectation = excluded.expectation,
                   monitoring = coalesce(layers.monitoring, excluded.monitoring)
               returning monitoring as "monitoring!: Json<Monitoring>""#,
            self.dataset.0,
            self.part,
            self.layer,
            expectation,
            Json(monitoring) as _
        );
        let Json(recorded) = query.fetch_one(db).await?;
        Ok(recorded)
    }

    pub async fn exists(self, db: impl PgExecutor<'_>) -> Result<bool> {
        let query = sqlx::query_scalar!(
            r#"select exists (
                   select from layers
                   where (dataset_id, part, layer) = ($1, $2, $3)
               ) as "exists!""#,
            self.dataset.0,
            self.part,
            self.layer
        );
        Ok(query.fetch_one(db).await?)
    }

    /// What is expected of this layer. Only an open live layer can have an expectation.
    pub async fn expectation(self, db: impl PgExecutor<'_>) -> Result<Option<Expectation>> {
        let query = sqlx::query_scalar!(
            "select expectation
             from layers
             where (dataset_id, part, layer) = ($1, $2, $3)",
            self.dataset.0,
            self.part,
            self.layer
        );
        let stored = query.fetch_optional(db).await?.flatten();
        stored.as_deref().map(documents::read).transpose()
    }

    /// Replaces the record of how this layer is monitored.
    pub async fn set_monitoring(
        self,
        db: impl PgExecutor<'_>,
        monitoring: &Monitoring,
    ) -> Result<()> {
        let query = sqlx::query!(
            "update layers
             set monitoring = $4
             where (dataset_id, part, layer) = ($1, $2, $3)",
            self.dataset.0,
            self.part,
            self.layer,
            Json(monitoring) as _
        );
        query.execute(db).await?;
        Ok(())
    }

    /// Ends a live layer: stores its conclusion, and drops its expectation.
    pub async fn conclude(
        self,
        db: impl PgExecutor<'_>,
        end: LayerEnd,
        conclusion: &LayerConclusion,
    ) -> Result<()> {
        let fault = conclusion.fault.as_ref();
        let fault = fault.map(documents::write).transpose()?;
        let profile = documents::write(&conclusion.profile)?;

        let query = sqlx::query!(
            "update layers
             set layer_end = $4, fault = $5, profile = $6, expectation = null
             where (dataset_id, part, layer) = ($1, $2, $3)",
            self.dataset.0,
            self.part,
            self.layer,
            Json(end) as _,
            fault,
            profile
        );
        query.execute(db).await?;
        Ok(())
    }

    /// Builds the history of the ended layers below this one from their stored profiles.
    ///
    /// Returns `None` if one of them was not concluded live, as after an import or a recut. The
    /// history must then be computed from the sections.
    pub async fn stored_history(self, db: impl PgExecutor<'_>) -> Result<Option<LayerHistory>> {
        let query = sqlx::query_scalar!(
            "select profile
             from layers
             where dataset_id = $1
               and part = $2
               and layer < $3
               and layer_end is not null
             order by layer desc
             limit $4",
            self.dataset.0,
            self.part,
            self.layer,
            LayerHistory::LAYERS as i64
        );
        let highest_first = query.fetch_all(db).await?;

        let mut history = LayerHistory::default();
        for stored in highest_first.into_iter().rev() {
            let Some(bytes) = stored else {
                return Ok(None);
            };
            if let Some(profile) = documents::read::<Option<Profile>>(&bytes)? {
                history.push(profile);
            }
        }
        Ok(Some(history))
    }
}
