//! Declaring how much evidence a part will have, and closing the part once it is printed.

use chrono::{SubsecRound, Utc};
use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;

use super::ledger::{EvidenceSource, Ledger};
use super::rule;
use crate::error::{Code, Error, Result, within};
use crate::store::audit::{Action, NewAuditEntry};
use crate::store::check_text;
use crate::store::keys::Caller;
use crate::store::parts::{PartCounts, PartId};

/// How much evidence a part has in all. Closing a part needs at least one of the two numbers,
/// unless one was declared before. The part is OK only if it reaches each number that is given.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PartDeclaration {
    /// How many frames the part has in all.
    #[schema(example = 1256, minimum = 1)]
    expected_frames: Option<i32>,
    /// How many layers its live streams have in all.
    #[schema(minimum = 1)]
    expected_layers: Option<i32>,
    /// The machine, for a part whose evidence names none.
    machine: Option<String>,
}

impl PartDeclaration {
    /// Refuses a number below 1, or an invalid name of a machine.
    pub fn check(&self) -> Result<()> {
        if let Some(frames) = self.expected_frames {
            within("expected_frames", frames, 1..=i32::MAX)?;
        }
        if let Some(layers) = self.expected_layers {
            within("expected_layers", layers, 1..=i32::MAX)?;
        }
        if let Some(machine) = &self.machine {
            check_text("machine", machine)?;
        }
        Ok(())
    }
}

/// A request to declare or close one part.
pub struct DeclarationRequest<'a> {
    pub caller: &'a Caller,
    pub part: &'a PartId,
    /// The part's name as the caller spelled it.
    pub spelling: &'a str,
    pub declared: &'a PartDeclaration,
    /// Whether the part is printed, so that its result is to be published.
    pub closes: bool,
}

impl Ledger<'_> {
    /// Sets a part's expected numbers, and closes it if asked to. The numbers of a closed part
    /// cannot change, and closing it again has no effect.
    pub(super) async fn declare(&mut self, request: &DeclarationRequest<'_>) -> Result<()> {
        let id = request.part;
        let part = self.part(id)?;
        let frames = request.declared.expected_frames.or(part.expected_frames);
        let layers = request.declared.expected_layers.or(part.expected_layers);
        let changes_frames = frames != part.expected_frames;
        let changes_layers = layers != part.expected_layers;

        if part.closed_at.is_some() {
            if changes_frames {
                return Err(closed_with_another_number("expected_frames"));
            }
            if changes_layers {
                return Err(closed_with_another_number("expected_layers"));
            }
            return Ok(());
        }
        if request.closes && frames.is_none() && layers.is_none() {
            let detail = "this or expected_layers is needed, because neither was declared before";
            return Err(Code::Conflict.because(detail).in_field("expected_frames"));
        }

        part.expected_frames = frames;
        part.expected_layers = layers;
        if request.closes {
            // Postgres keeps microseconds, and the answer must equal what is read back later.
            part.closed_at = Some(Utc::now().trunc_subsecs(6));
        }
        let evaluation = rule::evaluate(part).evaluation;

        self.note_spelling(id, request.spelling)?;
        let source = EvidenceSource {
            machine: request.declared.machine.as_deref(),
            model: None,
            simulated: false,
        };
        self.note_source(id, source).await?;

        let action = if request.closes {
            Action::Close
        } else if changes_frames || changes_layers {
            Action::Change
        } else {
            return Ok(());
        };
        // No count changes, but this marks the result for publishing.
        self.add_counts(id, PartCounts::default())?;

        let entry = NewAuditEntry {
            action,
            subject: format!("part {id}"),
            detail: json!({
                "expected_frames": frames,
                "expected_layers": layers,
                "evaluation": evaluation,
            }),
            part: Some(id.clone()),
        };
        request.caller.record_all(self.tx, &[entry]).await
    }
}

fn closed_with_another_number(field: &str) -> Error {
    Code::Conflict
        .because("the part was closed with another number")
        .in_field(field)
}
