//! Noticing that a machine's data has moved away from what its model learned from.
//!
//! Each verdict and each live layer is stored with its drift scores. A loop takes their medians over
//! each active machine's latest frames or layers. Every server runs it, and the table of drifts lets
//! only one of them publish each change.

use std::time::Duration;

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use serde::Serialize;
use utoipa::ToSchema;

use crate::error::{Code, Result};
use crate::learn::ModelKind;
use crate::learn::metrics::median;
use crate::store::events::{self, EventData};
use crate::store::health::drifts::{self, Drift, InputShift};
use crate::store::health::recent::{self, Observation, Source};
use crate::store::{Store, models};
use crate::{emission, porosity};

const POLL_INTERVAL: Duration = Duration::from_secs(2);
/// A row's id is made before it commits, so each poll looks back this far behind the previous one.
const COMMIT_MARGIN: TimeDelta = TimeDelta::seconds(5);
/// A server that starts looks back this far for active machines.
const START_MARGIN: TimeDelta = TimeDelta::minutes(5);
/// Older frames and layers say nothing about a machine's present state.
const MAX_AGE: TimeDelta = TimeDelta::days(30);
/// A drift begins when a median score exceeds this in size.
const BEGIN_SCORE: f32 = 1.0;
/// It ends when all are below this. The gap is hysteresis, against a flood of events.
const END_SCORE: f32 = 0.8;

/// What the drift check can say about one machine.
#[derive(Serialize, ToSchema)]
pub struct DriftCheck {
    pub machine: Option<String>,
    pub state: DriftState,
    /// How many of the machine's latest frames or layers have drift scores of the champion.
    pub scored: usize,
    /// How many the check needs.
    pub needed: usize,
    pub simulated: bool,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DriftState {
    Drifting,
    Steady,
    /// Too few frames or layers are scored, so a drift would go unnoticed.
    Unchecked,
}

impl DriftCheck {
    /// The check of one `version` on the data of `source`. `drifts` must hold the lasting ones.
    pub(super) async fn of(
        store: &Store,
        source: Source,
        version: i32,
        drifts: &[Drift],
    ) -> Result<Self> {
        let mut window = latest_window(store, &source).await?;
        window.retain(|seen| seen.version == version);
        let needed = window_len(source.kind);
        let lasting = drifts.iter().find(|drift| {
            drift.ended_at.is_none() && drift.version == version && drift.machine == source.machine
        });

        let state = match lasting {
            Some(_) => DriftState::Drifting,
            None if window.len() < needed => DriftState::Unchecked,
            None => DriftState::Steady,
        };
        Ok(Self {
            machine: source.machine,
            state,
            scored: window.len(),
            needed,
            simulated: lasting.is_some_and(|drift| drift.simulated)
                || window.iter().any(|seen| seen.simulated),
        })
    }
}

/// The names of the drift scores of a kind of model, in their stored order.
pub(super) fn measures(kind: ModelKind) -> &'static [&'static str] {
    match kind {
        ModelKind::Porosity => &porosity::drift::MEASURES,
        ModelKind::Emission => &emission::health::MEASURES,
    }
}

fn window_len(kind: ModelKind) -> usize {
    match kind {
        ModelKind::Porosity => porosity::drift::WINDOW_FRAMES,
        ModelKind::Emission => emission::health::WINDOW_LAYERS,
    }
}

/// Publishes a `drift` event whenever a drift begins or ends, until the store closes.
pub(crate) async fn run(store: Store) {
    let mut since = Utc::now() - START_MARGIN;
    while !store.db.is_closed() {
        tokio::time::sleep(POLL_INTERVAL).await;
        let started_at = Utc::now();
        match check_active_sources(&store, since).await {
            Ok(()) => since = started_at - COMMIT_MARGIN,
            // An outage would log the same error at every poll.
            Err(error) if matches!(error.code, Code::Unavailable | Code::StorageFull) => {}
            Err(error) => tracing::error!("cannot check for drift: {error}"),
        }
    }
}

async fn check_active_sources(store: &Store, since: DateTime<Utc>) -> Result<()> {
    for source in recent::active_sources(&store.db, since).await? {
        let window = latest_window(store, &source).await?;
        if !window.is_empty() {
            check_window(store, &source, &window).await?;
        }
    }
    Ok(())
}

/// The latest observations of `source`, back to the last change of version. The newest is first.
async fn latest_window(store: &Store, source: &Source) -> Result<Vec<Observation>> {
    let since = Utc::now() - MAX_AGE;
    let mut window = recent::latest(&store.db, source, since, window_len(source.kind)).await?;
    let of_newest_version = window
        .iter()
        .take_while(|seen| seen.version == window[0].version);
    window.truncate(of_newest_version.count());
    Ok(window)
}

/// Begins and ends the drifts of `source`, by a `window` that is not empty.
async fn check_window(store: &Store, source: &Source, window: &[Observation]) -> Result<()> {
    let model = models::name_for(&source.process, source.kind);
    let version = window[0].version;
    let machine = source.machine.as_deref();
    let is_full = window.len() == window_len(source.kind);
    let shifts = median_shifts(measures(source.kind), window);
    let largest_shift = if is_full {
        shifts
            .iter()
            .map(|shift| shift.score.abs())
            .reduce(f32::max)
    } else {
        None
    };
    let has_drifted = largest_shift.is_some_and(|score| score > BEGIN_SCORE);
    let has_recovered = largest_shift.is_some_and(|score| score < END_SCORE);

    // The drift of a version that no longer judges the machine's data ends in any case.
    let kept_version = if has_recovered { None } else { Some(version) };
    let mut tx = store.begin().await?;
    let mut changed = drifts::end(&mut *tx, &model, machine, kept_version).await?;

    if has_drifted {
        let drift = Drift {
            model,
            version,
            machine: source.machine.clone(),
            simulated: window.iter().any(|seen| seen.simulated),
            shifts,
            // Postgres keeps microseconds, and the event must equal what is read back later.
            began_at: Utc::now().trunc_subsecs(6),
            ended_at: None,
        };
        if drifts::begin(&mut *tx, &source.process, &drift).await? {
            changed.push(drift);
        }
    }
    for drift in changed {
        let event = EventData::Drift(drift).in_process(&source.process);
        events::publish(&mut *tx, &[event]).await?;
    }
    Ok(tx.commit().await?)
}

/// The median of each measure that most of the `window` has a score for.
fn median_shifts(measures: &[&str], window: &[Observation]) -> Vec<InputShift> {
    let mut shifts = Vec::new();
    for (index, &measure) in measures.iter().enumerate() {
        let scores: Vec<f32> = window
            .iter()
            .filter_map(|seen| *seen.drift_scores.get(index)?)
            .collect();
        if 2 * scores.len() > window.len() {
            shifts.push(InputShift {
                measure: measure.into(),
                score: median(scores),
            });
        }
    }
    shifts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn outliers_and_rare_scores_make_no_shift() {
        let observe = |index: usize| Observation {
            version: 1,
            simulated: false,
            drift_scores: if index < 4 {
                vec![Some(4.0), Some(4.0)]
            } else {
                vec![Some(0.25), None]
            },
        };
        let window: Vec<Observation> = (0..10).map(observe).collect();
        let expected = InputShift {
            measure: "a".into(),
            score: 0.25,
        };
        assert_eq!(median_shifts(&["a", "b"], &window), [expected]);
    }
}
