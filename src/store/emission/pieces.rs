//! A layer's sections and their checks.
//!
//! A row for each section would make a build very large, so one row holds a run of consecutive
//! sections: a piece. An imported layer is one piece. A streamed layer has many small ones, so that
//! a new chunk rewrites only the last.

use sqlx::PgExecutor;
use sqlx::types::Json;

use super::formats::{checks, documents, sections};
use super::layer_id::LayerId;
use crate::emission::alarms::{Excursion, SectionCheck};
use crate::emission::{LayerEnd, LayerSections, Section};
use crate::error::Result;
use crate::store::{DatasetId, Tx};

/// The sections in one piece of a streamed layer. With their checks, they fit in a row that
/// Postgres stores inline, without moving anything to a TOAST table.
const SECTIONS_PER_PIECE: usize = 12;

/// A layer's sections, with what live monitoring found in them.
pub struct StoredLayer {
    pub sections: LayerSections,
    /// The check of each section, as it was made live. Empty for an imported layer.
    pub checks: Vec<SectionCheck>,
    /// The alarm that the end of a live layer raised.
    pub fault: Option<Excursion>,
}

/// The last sections of a streamed layer, with their checks. It begins at the start of a piece.
pub struct Tail {
    /// The index within the layer of the first of `sections`.
    pub first_section: usize,
    pub sections: Vec<Section>,
    pub checks: Vec<SectionCheck>,
}

impl Tail {
    /// Drops the pieces before the one that holds `section`.
    pub fn trim_to(&mut self, section: usize) {
        let piece_start = section - section % SECTIONS_PER_PIECE;
        let dropped = piece_start.saturating_sub(self.first_section);
        self.sections.drain(..dropped);
        self.checks.drain(..dropped);
        self.first_section += dropped;
    }
}

/// A layer, joined with one of its pieces. The piece's columns are null if the layer has none.
struct LayerPieceRow {
    layer: i32,
    layer_end: Option<Json<LayerEnd>>,
    fault: Option<Vec<u8>>,
    sections_format: Option<i16>,
    sections: Option<Vec<u8>>,
    checks_format: Option<i16>,
    /// Also null if the layer's checks were not requested.
    checks: Option<Vec<u8>>,
}

/// Reads the `count` highest layers of a part up to and including `top`, from the bottom up.
///
/// Only the highest `count_with_checks` of them come with their checks.
pub(crate) async fn up_to(
    db: impl PgExecutor<'_>,
    top: LayerId<'_>,
    count: usize,
    count_with_checks: usize,
) -> Result<Vec<StoredLayer>> {
    // `offset 0` is an optimisation fence. It keeps the planner from flattening the lateral
    // subquery into a plain join, so the pieces of each wanted layer are looked up by their key.
    let query = sqlx::query_as!(
        LayerPieceRow,
        r#"select wanted.layer,
                  layer_end as "layer_end: Json<LayerEnd>",
                  fault,
                  sections_format as "sections_format?",
                  sections as "sections?",
                  checks_format as "checks_format?",
                  case when depth <= $5 then checks end as checks
           from (
               select layer, layer_end, fault, row_number() over (order by layer desc) as depth
               from layers
               where dataset_id = $1 and part = $2 and layer <= $3
               order by layer desc
               limit $4
           ) wanted
           left join lateral (
               select *
               from layer_pieces
               where dataset_id = $1 and part = $2 and layer = wanted.layer
               offset 0
           ) pieces on true
           order by wanted.layer, piece"#,
        top.dataset.0,
        top.part,
        top.layer,
        i64::try_from(count).unwrap_or(i64::MAX),
        i64::try_from(count_with_checks).unwrap_or(i64::MAX)
    );
    let rows = query.fetch_all(db).await?;

    rows.chunk_by(|left, right| left.layer == right.layer)
        .map(|pieces| assemble_layer(top.part, pieces))
        .collect()
}

/// Decodes and joins the pieces of one layer. There must be at least one row.
fn assemble_layer(part: &str, pieces: &[LayerPieceRow]) -> Result<StoredLayer> {
    let first = &pieces[0];
    let fault = first.fault.as_deref().map(documents::read).transpose()?;
    let mut layer = LayerSections::new(part, first.layer);
    layer.end = first.layer_end.as_deref().copied();

    let mut layer_checks = Vec::new();
    for piece in pieces {
        if let (Some(format), Some(bytes)) = (piece.sections_format, &piece.sections) {
            layer.sections.extend(sections::read(format, bytes)?);
        }
        if let (Some(format), Some(bytes)) = (piece.checks_format, &piece.checks) {
            layer_checks.extend(checks::read(format, bytes)?);
        }
    }

    Ok(StoredLayer {
        sections: layer,
        checks: layer_checks,
        fault,
    })
}

/// Reads the sections of the `count` highest layers below `layer`, from the bottom up.
pub(crate) async fn below(
    db: impl PgExecutor<'_>,
    layer: LayerId<'_>,
    count: usize,
) -> Result<Vec<LayerSections>> {
    let Some(number_below) = layer.layer.checked_sub(1) else {
        return Ok(Vec::new());
    };
    let top = LayerId {
        layer: number_below,
        ..layer
    };

    let layers = up_to(db, top, count, 0).await?;
    Ok(layers.into_iter().map(|layer| layer.sections).collect())
}

/// Reads a streamed layer from the start of the piece that holds the section `from_section`.
pub(crate) async fn tail(
    db: impl PgExecutor<'_>,
    layer: LayerId<'_>,
    from_section: usize,
) -> Result<Tail> {
    let first_piece = from_section / SECTIONS_PER_PIECE;
    let query = sqlx::query!(
        "select sections_format, sections, checks_format, checks
         from layer_pieces
         where (dataset_id, part, layer) = ($1, $2, $3)
           and piece >= $4
         order by piece",
        layer.dataset.0,
        layer.part,
        layer.layer,
        first_piece as i32
    );
    let pieces = query.fetch_all(db).await?;

    let mut tail = Tail {
        first_section: first_piece * SECTIONS_PER_PIECE,
        sections: Vec::new(),
        checks: Vec::new(),
    };
    for piece in pieces {
        let piece_sections = sections::read(piece.sections_format, &piece.sections)?;
        let piece_checks = checks::read(piece.checks_format, &piece.checks)?;
        tail.sections.extend(piece_sections);
        tail.checks.extend(piece_checks);
    }
    Ok(tail)
}

/// Stores the tail of a streamed layer.
///
/// The layer's first `unchanged_sections` are stored already, so the pieces that they fill
/// completely are not written again.
pub(crate) async fn put_tail(
    tx: &mut Tx,
    layer: LayerId<'_>,
    tail: &Tail,
    unchanged_sections: usize,
) -> Result<()> {
    let first_piece = tail.first_section / SECTIONS_PER_PIECE;
    let first_changed_piece = unchanged_sections / SECTIONS_PER_PIECE;
    let section_pieces = tail.sections.chunks(SECTIONS_PER_PIECE);
    let check_pieces = tail.checks.chunks(SECTIONS_PER_PIECE);

    let mut batch = PieceBatch::default();
    for (piece, (sections, checks)) in (first_piece..).zip(section_pieces.zip(check_pieces)) {
        if piece >= first_changed_piece {
            batch.push(layer, piece, sections, checks);
        }
    }
    batch.upsert(tx, layer.dataset).await
}

/// Stores each layer as a single piece without checks.
pub(super) async fn put_whole_layers(
    tx: &mut Tx,
    dataset: DatasetId,
    layers: &[LayerSections],
) -> Result<()> {
    let mut batch = PieceBatch::default();
    for layer in layers {
        let id = LayerId {
            dataset,
            part: &layer.part,
            layer: layer.layer,
        };
        batch.push(id, 0, &layer.sections, &[]);
    }
    batch.upsert(tx, dataset).await
}

/// Encoded pieces, with one array for each column, so that one statement can write them all.
#[derive(Default)]
struct PieceBatch<'a> {
    parts: Vec<&'a str>,
    layers: Vec<i32>,
    pieces: Vec<i32>,
    section_counts: Vec<i32>,
    sections: Vec<Vec<u8>>,
    checks: Vec<Vec<u8>>,
}

impl<'a> PieceBatch<'a> {
    fn push(
        &mut self,
        layer: LayerId<'a>,
        piece: usize,
        sections: &[Section],
        checks: &[SectionCheck],
    ) {
        self.parts.push(layer.part);
        self.layers.push(layer.layer);
        self.pieces.push(piece as i32);
        self.section_counts.push(sections.len() as i32);
        self.sections.push(sections::write(sections));
        self.checks.push(checks::write(checks));
    }

    async fn upsert(self, tx: &mut Tx, dataset: DatasetId) -> Result<()> {
        let query = sqlx::query!(
            "insert into layer_pieces (
                 dataset_id, sections_format, checks_format,
                 part, layer, piece, section_count, sections, checks
             )
             select $1, $2, $3, *
             from unnest($4::text[], $5::int[], $6::int[], $7::int[], $8::bytea[], $9::bytea[])
             on conflict (dataset_id, part, layer, piece) do update
             set (sections_format, checks_format, section_count, sections, checks)
               = ($2, $3, excluded.section_count, excluded.sections, excluded.checks)",
            dataset.0,
            sections::FORMAT,
            checks::FORMAT,
            &self.parts as _,
            &self.layers,
            &self.pieces,
            &self.section_counts,
            &self.sections,
            &self.checks
        );
        query.execute(&mut **tx).await?;
        Ok(())
    }
}
