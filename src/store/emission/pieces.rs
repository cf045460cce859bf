//! A layer's sections and checks, which are stored in pieces.
//!
//! An imported layer is one piece. A streamed one has many, so that a chunk rewrites only the last.

use sqlx::PgExecutor;
use sqlx::types::Json;

use super::formats::{checks, documents, sections};
use super::layers::LayerId;
use crate::emission::alarms::{Check, Excursion};
use crate::emission::{LayerEnd, LayerSections, Section};
use crate::error::Result;
use crate::store::{DatasetId, Tx};

/// So many sections and checks fit in a row that Postgres keeps in line.
const PIECE: usize = 12;

pub struct StoredLayer {
    pub sections: LayerSections,
    /// As they were made live; empty for an imported layer.
    pub checks: Vec<Check>,
    /// The alarm that the end of a live layer raised.
    pub fault: Option<Excursion>,
}

/// The last sections of a streamed layer, with their checks.
pub struct Tail {
    /// The place of the first in its layer.
    pub first: usize,
    pub sections: Vec<Section>,
    pub checks: Vec<Check>,
}

/// The `count` highest layers up to `top`, from the bottom up. Only the highest `with_checks` come with
/// their checks.
pub async fn up_to(
    db: impl PgExecutor<'_>,
    top: LayerId<'_>,
    count: usize,
    with_checks: usize,
) -> Result<Vec<StoredLayer>> {
    let query = sqlx::query!(
        r#"select wanted.layer, layer_end as "layer_end: Json<LayerEnd>", fault,
                  sections_format as "sections_format?", sections as "sections?",
                  checks_format as "checks_format?", case when depth <= $5 then checks end as checks
           from (
               select layer, layer_end, fault, row_number() over (order by layer desc) as depth from layers
               where dataset_id = $1 and part = $2 and layer <= $3 order by layer desc limit $4
           ) wanted left join lateral (
               select * from layer_pieces where dataset_id = $1 and part = $2 and layer = wanted.layer offset 0
           ) pieces on true
           order by wanted.layer, piece"#,
        top.dataset.0,
        top.part,
        top.layer,
        i64::try_from(count).unwrap_or(i64::MAX),
        i64::try_from(with_checks).unwrap_or(i64::MAX)
    );
    let mut layers = Vec::new();
    for pieces in query
        .fetch_all(db)
        .await?
        .chunk_by(|a, b| a.layer == b.layer)
    {
        let end = pieces[0].layer_end.as_ref().map(|end| end.0);
        let layer = layers.push_mut(StoredLayer {
            sections: LayerSections {
                end,
                ..LayerSections::new(top.part, pieces[0].layer)
            },
            checks: Vec::new(),
            fault: pieces[0]
                .fault
                .as_deref()
                .map(documents::read)
                .transpose()?,
        });
        for piece in pieces {
            if let (Some(format), Some(bytes)) = (piece.sections_format, &piece.sections) {
                layer
                    .sections
                    .sections
                    .extend(sections::read(format, bytes)?);
            }
            if let (Some(format), Some(bytes)) = (piece.checks_format, &piece.checks) {
                layer.checks.extend(checks::read(format, bytes)?);
            }
        }
    }
    Ok(layers)
}

/// The `count` highest layers below `layer`, from the bottom up, without their checks.
pub async fn below(
    db: impl PgExecutor<'_>,
    layer: LayerId<'_>,
    count: usize,
) -> Result<Vec<LayerSections>> {
    let Some(top) = layer.layer.checked_sub(1) else {
        return Ok(Vec::new());
    };
    let layers = up_to(
        db,
        LayerId {
            layer: top,
            ..layer
        },
        count,
        0,
    )
    .await?;
    Ok(layers.into_iter().map(|layer| layer.sections).collect())
}

/// A streamed layer from the start of the piece that holds the section `from`.
pub async fn tail(db: impl PgExecutor<'_>, layer: LayerId<'_>, from: usize) -> Result<Tail> {
    let first_piece = from / PIECE;
    let query = sqlx::query!(
        "select sections_format, sections, checks_format, checks from layer_pieces
         where (dataset_id, part, layer) = ($1, $2, $3) and piece >= $4 order by piece",
        layer.dataset.0,
        layer.part,
        layer.layer,
        first_piece as i32
    );
    let mut tail = Tail {
        first: first_piece * PIECE,
        sections: Vec::new(),
        checks: Vec::new(),
    };
    for piece in query.fetch_all(db).await? {
        tail.sections
            .extend(sections::read(piece.sections_format, &piece.sections)?);
        tail.checks
            .extend(checks::read(piece.checks_format, &piece.checks)?);
    }
    Ok(tail)
}

/// Stores `tail`, of a layer whose first `unchanged` sections are stored already.
pub async fn put_tail(
    tx: &mut Tx,
    layer: LayerId<'_>,
    tail: &Tail,
    unchanged: usize,
) -> Result<()> {
    let mut batch = Batch::default();
    let pieces = tail.sections.chunks(PIECE).zip(tail.checks.chunks(PIECE));
    for (piece, (sections, checks)) in (tail.first / PIECE..).zip(pieces) {
        if piece >= unchanged / PIECE {
            batch.add(layer, piece, sections, checks);
        }
    }
    batch.put(tx, layer.dataset).await
}

pub(super) async fn put_whole(
    tx: &mut Tx,
    dataset: DatasetId,
    layers: &[LayerSections],
) -> Result<()> {
    let mut batch = Batch::default();
    for layer in layers {
        batch.add(
            LayerId {
                dataset,
                part: &layer.part,
                layer: layer.layer,
            },
            0,
            &layer.sections,
            &[],
        );
    }
    batch.put(tx, dataset).await
}

/// Pieces, column by column.
#[derive(Default)]
struct Batch<'a> {
    parts: Vec<&'a str>,
    layers: Vec<i32>,
    pieces: Vec<i32>,
    counts: Vec<i32>,
    sections: Vec<Vec<u8>>,
    checks: Vec<Vec<u8>>,
}

impl<'a> Batch<'a> {
    fn add(&mut self, layer: LayerId<'a>, piece: usize, sections: &[Section], checks: &[Check]) {
        self.parts.push(layer.part);
        self.layers.push(layer.layer);
        self.pieces.push(piece as i32);
        self.counts.push(sections.len() as i32);
        self.sections.push(sections::write(sections));
        self.checks.push(checks::write(checks));
    }

    async fn put(self, tx: &mut Tx, dataset: DatasetId) -> Result<()> {
        let query = sqlx::query!(
            "insert into layer_pieces (dataset_id, sections_format, checks_format, part, layer, piece, section_count, sections, checks)
             select $1, $2, $3, * from unnest($4::text[], $5::int[], $6::int[], $7::int[], $8::bytea[], $9::bytea[])
             on conflict (dataset_id, part, layer, piece) do update
                 set (sections_format, checks_format, section_count, sections, checks)
                   = ($2, $3, excluded.section_count, excluded.sections, excluded.checks)",
            dataset.0,
            sections::FORMAT,
            checks::FORMAT,
            &self.parts as _,
            &self.layers,
            &self.pieces,
            &self.counts,
            &self.sections,
            &self.checks
        );
        query.execute(&mut **tx).await?;
        Ok(())
    }
}
