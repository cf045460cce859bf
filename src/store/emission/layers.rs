//! Each part's layers: how they ended, and what monitoring made of them.

use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use sqlx::types::Json;
use utoipa::{IntoParams, ToSchema};

use super::formats::documents;
use super::pieces;
use crate::emission::alarms::{Conclusion, Expectation, History, Monitoring, Profile};
use crate::emission::{LayerEnd, LayerSections};
use crate::error::Result;
use crate::store::{DatasetId, Tx};

/// So many whole layers are written in one statement.
const BATCH: usize = 200;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct LayerSummary {
    pub part: String,
    pub layer: i32,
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

/// One layer of one part.
#[derive(Clone, Copy)]
pub struct LayerId<'a> {
    pub dataset: DatasetId,
    pub part: &'a str,
    pub layer: i32,
}

/// Parts in the order of their numbers, and their layers from the bottom up.
pub async fn list(
    db: impl PgExecutor<'_>,
    dataset: DatasetId,
    filter: &LayerFilter,
) -> Result<Vec<LayerSummary>> {
    let query = sqlx::query!(
        r#"select part, layer, coalesce(sections, 0) as "sections!", layer_end is not null as "ended!",
                  monitoring as "monitoring: Json<Monitoring>"
           from layers left join (
               select part, layer, sum(section_count)::int as sections from layer_pieces
               where dataset_id = $1 and ($2::text is null or part = $2) and ($3::int is null or layer = $3)
               group by part, layer
           ) counts using (part, layer)
           where dataset_id = $1 and ($2::text is null or part = $2) and ($3::int is null or layer = $3)
           order by length(part), part collate "C", layer"#,
        dataset.0,
        filter.part,
        filter.layer
    );
    let layers = query
        .fetch_all(db)
        .await?
        .into_iter()
        .map(|row| LayerSummary {
            part: row.part,
            layer: row.layer,
            sections: row.sections,
            ended: row.ended,
            monitoring: row.monitoring.map(|monitoring| monitoring.0),
        });
    Ok(layers.collect())
}

/// Adds whole layers, or gives those that [`forget_sections`] has left their new ones.
pub async fn put_all(tx: &mut Tx, dataset: DatasetId, layers: &[LayerSections]) -> Result<()> {
    for batch in layers.chunks(BATCH) {
        let parts: Vec<&str> = batch.iter().map(|layer| layer.part.as_str()).collect();
        let numbers: Vec<i32> = batch.iter().map(|layer| layer.layer).collect();
        let ends: Vec<Option<Json<LayerEnd>>> =
            batch.iter().map(|layer| layer.end.map(Json)).collect();
        let query = sqlx::query!(
            "insert into layers (dataset_id, part, layer, layer_end) select $1, * from unnest($2::text[], $3::int[], $4::jsonb[])
             on conflict (dataset_id, part, layer) do update set layer_end = excluded.layer_end",
            dataset.0,
            &parts as _,
            &numbers,
            &ends as _
        );
        query.execute(&mut **tx).await?;
        pieces::put_whole(tx, dataset, batch).await?;
    }
    Ok(())
}

/// Deletes all sections, and all that was made from them. The record of how layers were monitored stays.
pub async fn forget_sections(db: impl PgExecutor<'_>, dataset: DatasetId) -> Result<()> {
    let query = sqlx::query!(
        "with sections as (delete from layer_pieces where dataset_id = $1),
              imported as (delete from layers where dataset_id = $1 and monitoring is null)
         update layers set expectation = null, fault = null, profile = null where dataset_id = $1 and monitoring is not null",
        dataset.0
    );
    query.execute(db).await?;
    Ok(())
}

impl LayerId<'_> {
    /// Adds a live layer. Returns how it is monitored, which an earlier release may have recorded already.
    pub async fn begin(
        self,
        db: impl PgExecutor<'_>,
        expectation: Option<&Expectation>,
        monitoring: &Monitoring,
    ) -> Result<Monitoring> {
        let query = sqlx::query_scalar!(
            r#"insert into layers (dataset_id, part, layer, expectation, monitoring) values ($1, $2, $3, $4, $5)
               on conflict (dataset_id, part, layer) do update
                   set expectation = excluded.expectation, monitoring = coalesce(layers.monitoring, excluded.monitoring)
               returning monitoring as "monitoring!: Json<Monitoring>""#,
            self.dataset.0,
            self.part,
            self.layer,
            expectation.map(documents::write).transpose()?,
            Json(monitoring) as _
        );
        Ok(query.fetch_one(db).await?.0)
    }

    pub async fn exists(self, db: impl PgExecutor<'_>) -> Result<bool> {
        let query = sqlx::query_scalar!(
            r#"select exists (select from layers where (dataset_id, part, layer) = ($1, $2, $3)) as "exists!""#,
            self.dataset.0,
            self.part,
            self.layer
        );
        Ok(query.fetch_one(db).await?)
    }

    pub async fn expectation(self, db: impl PgExecutor<'_>) -> Result<Option<Expectation>> {
        let query = sqlx::query_scalar!(
            "select expectation from layers where (dataset_id, part, layer) = ($1, $2, $3)",
            self.dataset.0,
            self.part,
            self.layer
        );
        query
            .fetch_optional(db)
            .await?
            .flatten()
            .as_deref()
            .map(documents::read)
            .transpose()
    }

    pub async fn set_monitoring(
        self,
        db: impl PgExecutor<'_>,
        monitoring: &Monitoring,
    ) -> Result<()> {
        let query = sqlx::query!(
            "update layers set monitoring = $4 where (dataset_id, part, layer) = ($1, $2, $3)",
            self.dataset.0,
            self.part,
            self.layer,
            Json(monitoring) as _
        );
        query.execute(db).await?;
        Ok(())
    }

    pub async fn conclude(
        self,
        db: impl PgExecutor<'_>,
        end: LayerEnd,
        conclusion: &Conclusion,
    ) -> Result<()> {
        let query = sqlx::query!(
            "update layers set layer_end = $4, fault = $5, profile = $6, expectation = null
             where (dataset_id, part, layer) = ($1, $2, $3)",
            self.dataset.0,
            self.part,
            self.layer,
            Json(end) as _,
            conclusion
                .fault
                .as_ref()
                .map(documents::write)
                .transpose()?,
            documents::write(&conclusion.profile)?
        );
        query.execute(db).await?;
        Ok(())
    }

    /// The history of the ended layers below this one. `None` if some of them were not concluded live.
    pub async fn stored_history(self, db: impl PgExecutor<'_>) -> Result<Option<History>> {
        let query = sqlx::query_scalar!(
            "select profile from layers where dataset_id = $1 and part = $2 and layer < $3 and layer_end is not null
             order by layer desc limit $4",
            self.dataset.0,
            self.part,
            self.layer,
            History::LAYERS as i64
        );
        let mut history = History::default();
        for stored in query.fetch_all(db).await?.into_iter().rev() {
            let Some(stored) = stored else {
                return Ok(None);
            };
            if let Some(profile) = documents::read::<Option<Profile>>(&stored)? {
                history.push(profile);
            }
        }
        Ok(Some(history))
    }
}
