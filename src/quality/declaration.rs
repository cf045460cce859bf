//! Saying how much evidence a part will have, and that it is printed.

use chrono::{SubsecRound, Utc};
use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;

use super::ledger::{Ledger, Source};
use super::rule;
use crate::error::{Code, Result, within};
use crate::store::audit::{Action, NewAuditEntry};
use crate::store::check_text;
use crate::store::keys::Caller;
use crate::store::parts::{PartCounts, PartId};

/// Closing needs one of the two numbers, unless it was declared before. Each one that is given must be met.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PartDeclaration {
    /// How many frames the part has in all.
    #[schema(example = 1256, minimum = 1)]
    expected_frames: Option<i32>,
    /// How many layers its live streams have in all.
    #[schema(minimum = 1)]
    expected_layers: Option<i32>,
    /// For a part whose evidence names none.
    machine: Option<String>,
}

impl PartDeclaration {
    pub fn check(&self) -> Result<()> {
        for (field, count) in [
            ("expected_frames", self.expected_frames),
            ("expected_layers", self.expected_layers),
        ] {
            within(field, count.unwrap_or(1), 1..=i32::MAX)?;
        }
        self.machine
            .as_ref()
            .map_or(Ok(()), |machine| check_text("machine", machine))
    }
}

pub struct Declaration<'a> {
    pub by: &'a Caller,
    pub part: &'a PartId,
    /// The part's name as the caller spelled it.
    pub spelling: &'a str,
    pub given: &'a PartDeclaration,
    pub closes: bool,
}

impl Ledger<'_> {
    /// A closed part's numbers cannot change, and closing it again changes nothing.
    pub(super) async fn declare(&mut self, declaration: &Declaration<'_>) -> Result<()> {
        let Declaration {
            by,
            part: id,
            spelling,
            given,
            closes,
        } = *declaration;
        let part = self.part(id)?;
        let frames = given.expected_frames.or(part.expected_frames);
        let layers = given.expected_layers.or(part.expected_layers);
        let has_changed = (frames, layers) != (part.expected_frames, part.expected_layers);
        if part.closed_at.is_some() {
            if !has_changed {
                return Ok(());
            }
            let field = if frames == part.expected_frames {
                "expected_layers"
            } else {
                "expected_frames"
            };
            return Err(Code::Conflict
                .because("the part was closed with another number")
                .in_field(field));
        }
        if closes && frames.is_none() && layers.is_none() {
            let detail = "this or expected_layers is needed, because neither was declared before";
            return Err(Code::Conflict.because(detail).in_field("expected_frames"));
        }
        part.expected_frames = frames;
        part.expected_layers = layers;
        part.closed_at = closes.then(|| Utc::now().trunc_subsecs(6));
        let (evaluation, _) = rule::evaluate(part);

        self.note_spelling(id, spelling)?;
        self.note_source(
            id,
            Source {
                machine: given.machine.as_deref(),
                model: None,
                simulated: false,
            },
        )
        .await?;
        if !closes && !has_changed {
            return Ok(());
        }
        self.count(id, PartCounts::default())?;
        let entry = NewAuditEntry {
            action: if closes {
                Action::Close
            } else {
                Action::Change
            },
            subject: format!("part {id}"),
            detail: json!({ "expected_frames": frames, "expected_layers": layers, "evaluation": evaluation }),
            part: Some(id.clone()),
        };
        by.record_all(self.tx, &[entry]).await
    }
}
