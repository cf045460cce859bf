//! Monitoring all parts of one stream. A stream holds a layer of one part, or of all parts.

use super::cutting;
use super::effects::Effects;
use super::layer::LiveLayer;
use super::open::OpenStream;
use crate::emission::alarms::{MonitoredBy, Monitoring};
use crate::emission::stream::StreamState;
use crate::emission::{LayerSections, Plate, ReadingCounts};
use crate::error::Result;
use crate::monitor::method::MonitoringMethod;
use crate::quality::LayerProgress;
use crate::store::Tx;
use crate::store::emission::layers::LayerId;

/// What a stream has held of one part so far.
#[derive(Clone, Copy, PartialEq)]
enum Presence {
    /// Its layer is monitored, or is recorded as unmonitored.
    Scanned,
    /// Nothing: its turn has not come, it has reached its full height, or the file has lost it.
    Absent,
    /// The file has ended, and the dataset's laser has left the part to others.
    Idle,
    /// Like `Idle`, but the file is damaged. Another laser's share would hide what it has lost.
    MaybeLost,
}

/// Monitors a chunk's new sections. `layers` has one entry for each of the stream's parts.
pub(crate) async fn monitor_parts(
    tx: &mut Tx,
    plate: &Plate,
    method: &MonitoringMethod<'_>,
    layers: Vec<LayerSections>,
    stream: &mut OpenStream,
    effects: &mut Effects<'_>,
) -> Result<()> {
    let dataset = effects.dataset;
    let state = &mut stream.state;
    let has_several_parts = layers.len() > 1;

    for new in layers {
        let id = LayerId {
            dataset: dataset.id,
            part: &new.part,
            layer: new.layer,
        };
        let presence = presence(tx, plate, state, id, &new, has_several_parts).await?;
        match presence {
            Presence::Absent => continue,
            Presence::Idle => {
                effects.add_progress(id, method, LayerProgress::Idle, &idle_monitoring());
                continue;
            }
            Presence::Scanned | Presence::MaybeLost => {}
        }

        let mut layer = LiveLayer {
            id,
            method,
            rules: method.rules(plate.parameters(&new.part)?),
            simulated: method.is_simulated_for(dataset),
            section_readings: plate.cutting.section_readings,
            unmonitored_reason: None,
            skipped_rows: 0,
        };
        if new.end.is_some() {
            layer.unmonitored_reason = why_unmonitored(plate, state);
            layer.skipped_rows = state.parser.skipped.count;
        }
        if presence == Presence::MaybeLost {
            let reason = "the file is damaged, and may have lost this part's readings";
            layer.unmonitored_reason = Some(reason.into());
        }

        let previous_state = state.parts.remove(&new.part);
        let next_state = layer
            .extend(tx, previous_state, &mut stream.layers, &new, effects)
            .await?;
        state.parts.insert(new.part, next_state);
    }

    let monitoring_by_part = state.parts.values().map(|part| part.monitoring.clone());
    effects.receipt.monitoring = monitoring_by_part.reduce(Monitoring::weaker);
    Ok(())
}

/// `new` holds the part's sections in the latest chunk.
async fn presence(
    tx: &mut Tx,
    plate: &Plate,
    state: &StreamState,
    id: LayerId<'_>,
    new: &LayerSections,
    has_several_parts: bool,
) -> Result<Presence> {
    if state.parts.contains_key(&new.part) || !new.sections.is_empty() {
        return Ok(Presence::Scanned);
    }
    let has_ended = new.end.is_some();
    let tally = cutting::tally(state);

    if !is_left_to_other_lasers(plate, new, tally, state) {
        // If a whole file ends without sections, all its parts get the layer, as an unmonitored one.
        let is_file_empty = has_ended && tally.in_sections == 0;
        if !has_several_parts || is_file_empty {
            return Ok(Presence::Scanned);
        }
        // A stream from an earlier release may have begun the layer and kept no state for it.
        if has_ended && id.exists(&mut **tx).await? {
            return Ok(Presence::Scanned);
        }
    }

    if !has_ended || plate.cutting.laser.is_none() {
        Ok(Presence::Absent)
    } else if has_lost_rows(plate, state) {
        Ok(Presence::MaybeLost)
    } else {
        Ok(Presence::Idle)
    }
}

/// Whether the dataset's laser has, so far, scanned nothing of a `layer` that has no sections.
///
/// The layer then counts as missing, unless another laser's dataset has it.
/// Readings that were unreadable, or all lost in cleaning, could be of any part.
fn is_left_to_other_lasers(
    plate: &Plate,
    layer: &LayerSections,
    tally: ReadingCounts,
    state: &StreamState,
) -> bool {
    let has_kept_any = tally.in_sections + tally.remainder > 0;
    let is_all_ruled_out = tally.readings == tally.flagged + tally.excluded;
    let is_accounted_for = (has_kept_any || is_all_ruled_out) && state.parser.skipped.count == 0;
    let is_untouched = layer.end.is_none() || (is_accounted_for && !layer.has_remainder());
    plate.cutting.laser.is_some() && is_untouched
}

/// Whether an ended file may have held a section's worth of readings that could not be read.
fn has_lost_rows(plate: &Plate, state: &StreamState) -> bool {
    let parser = &state.parser;
    let has_gap = parser.skipped.count >= u64::from(plate.cutting.section_readings);
    has_gap || parser.header.cut_short || !parser.has_layout()
}

fn idle_monitoring() -> Monitoring {
    Monitoring {
        by: MonitoredBy::None,
        model_version: None,
        reason: Some("the dataset's laser scanned less than one section of it".into()),
    }
}

/// Why a stream that has just ended cannot count as monitored. `None` if it can.
fn why_unmonitored(plate: &Plate, state: &StreamState) -> Option<String> {
    let tally = cutting::tally(state);
    if let Some(route) = &state.route
        && let Err(error) = plate.check_sample_rate(route)
    {
        return Some(error.detail);
    }
    if let Err(error) = tally.check(&plate.cutting) {
        return Some(error.detail);
    }

    let skipped = state.parser.skipped.count;
    if skipped > tally.readings {
        let total = skipped + tally.readings;
        return Some(format!("{skipped} of its {total} rows could not be read"));
    }
    tally.why_no_section()
}
