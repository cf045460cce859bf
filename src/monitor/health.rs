//! How a process's model has done in production, week by week and machine by machine.

use std::collections::BTreeSet;

use chrono::{DateTime, NaiveDate, NaiveTime, TimeDelta, Utc, Weekday};
use serde::Serialize;
use utoipa::ToSchema;

use super::drift::{self, DriftCheck};
use crate::error::{Code, Result, within};
use crate::learn::ModelKind;
use crate::learn::metrics::Proportion;
use crate::limits::HEALTH_WEEKS;
use crate::store::Store;
use crate::store::health::drifts::{self, Drift, InputShift};
use crate::store::health::recent::Source;
use crate::store::health::weeks::{self, LayerWeek, VerdictWeek};
use crate::store::models::{self, ModelReference, versions};

#[derive(Serialize, ToSchema)]
pub struct ModelHealth {
    /// The newest week first. A week without data has no entry.
    pub weeks: Vec<HealthWeek>,
    /// Up to 100 drifts that reach into those weeks: those that last, and then the newest.
    pub drifts: Vec<Drift>,
    /// For each machine of `weeks` and `drifts`, whether the champion is being checked for drift
    /// there. Empty if there is no champion.
    pub drift_checks: Vec<DriftCheck>,
}

/// What one version of a model answered for one machine in one week.
#[derive(Serialize, ToSchema)]
pub struct HealthWeek {
    /// Its Monday, in UTC.
    pub week: NaiveDate,
    pub machine: Option<String>,
    pub version: i32,
    pub simulated: bool,
    /// The mean of each drift score. One that could not be measured is left out.
    pub shifts: Vec<InputShift>,
    /// Null for an emission model.
    pub verdicts: Option<VerdictHealth>,
    /// Null for a porosity model.
    pub layers: Option<LayerHealthTotals>,
}

/// Shares of the verdicts, without trials and repeats. A share of nothing is null.
#[derive(Serialize, ToSchema)]
pub struct VerdictHealth {
    pub frames: i64,
    pub bad: Option<Proportion>,
    pub novel: Option<Proportion>,
    /// Undecidable for any other reason, such as a frozen camera.
    pub invalid: Option<Proportion>,
    /// Of the pores that CT found later, those in frames that were not called good.
    pub pores_flagged: Option<Proportion>,
    /// Of the frames that were not called good and were scanned, those with a pore.
    pub flags_confirmed: Option<Proportion>,
    /// Of the frames that were called good and were scanned, those without a pore.
    pub good_confirmed: Option<Proportion>,
}

/// The live layers that the model monitored.
#[derive(Serialize, ToSchema)]
pub struct LayerHealthTotals {
    pub layers: i64,
    pub with_alarm: Option<Proportion>,
    /// The root-mean-square error of the forecasts of the sections' means.
    pub forecast_rmse: Option<f64>,
}

/// The health of the model with this `name` in the present week and those before it.
pub(crate) async fn report(store: &Store, name: &str, week_count: u32) -> Result<ModelHealth> {
    within("weeks", week_count, 1..=HEALTH_WEEKS)?;
    let model = models::get(&store.db, name).await?;
    let (Some(process), Some(kind)) = (&model.process, model.kind) else {
        return Err(Code::Conflict.because("only the answers of a process's model are recorded"));
    };

    let since = start_of_week(Utc::now()) - TimeDelta::weeks((week_count - 1).into());
    let weeks: Vec<HealthWeek> = match kind {
        ModelKind::Porosity => {
            let counted = weeks::of_verdicts(&store.db, process, since).await?;
            counted.into_iter().map(HealthWeek::from).collect()
        }
        ModelKind::Emission => {
            let counted = weeks::of_layers(&store.db, process, since).await?;
            counted.into_iter().map(HealthWeek::from).collect()
        }
    };
    let drifts = drifts::list(&store.db, name, since).await?;

    let mut drift_checks = Vec::new();
    let champion = ModelReference::champion(name.into());
    if let Some(champion) = versions::resolve(&store.db, &champion).await? {
        let mut machines: BTreeSet<_> = weeks.iter().map(|week| &week.machine).collect();
        machines.extend(drifts.iter().map(|drift| &drift.machine));
        for machine in machines {
            let source = Source {
                process: process.clone(),
                kind,
                machine: machine.clone(),
            };
            drift_checks.push(DriftCheck::of(store, source, champion.version, &drifts).await?);
        }
    }
    Ok(ModelHealth {
        weeks,
        drifts,
        drift_checks,
    })
}

fn start_of_week(time: DateTime<Utc>) -> DateTime<Utc> {
    let monday = time.date_naive().week(Weekday::Mon).first_day();
    monday.and_time(NaiveTime::MIN).and_utc()
}

fn name_scores(kind: ModelKind, scores: &[Option<f32>]) -> Vec<InputShift> {
    let named = drift::measures(kind).iter().zip(scores);
    named
        .filter_map(|(&measure, &score)| {
            Some(InputShift {
                measure: measure.into(),
                score: score?,
            })
        })
        .collect()
}

impl From<VerdictWeek> for HealthWeek {
    fn from(counts: VerdictWeek) -> Self {
        let verdicts = VerdictHealth {
            frames: counts.frames,
            bad: Proportion::of(counts.bad, counts.frames),
            novel: Proportion::of(counts.novel, counts.frames),
            invalid: Proportion::of(counts.undecidable - counts.novel, counts.frames),
            pores_flagged: Proportion::of(counts.hits, counts.hits + counts.misses),
            flags_confirmed: Proportion::of(counts.hits, counts.hits + counts.false_alarms),
            good_confirmed: Proportion::of(
                counts.confirmed_good,
                counts.confirmed_good + counts.misses,
            ),
        };
        Self {
            week: counts.week,
            machine: counts.machine,
            version: counts.version,
            simulated: counts.simulated,
            shifts: name_scores(ModelKind::Porosity, &counts.drift_scores),
            verdicts: Some(verdicts),
            layers: None,
        }
    }
}

impl From<LayerWeek> for HealthWeek {
    fn from(counts: LayerWeek) -> Self {
        let layers = LayerHealthTotals {
            layers: counts.layers,
            with_alarm: Proportion::of(counts.with_alarm, counts.layers),
            forecast_rmse: counts.forecast_rmse,
        };
        Self {
            week: counts.week,
            machine: counts.machine,
            version: counts.version,
            simulated: counts.simulated,
            shifts: name_scores(ModelKind::Emission, &counts.drift_scores),
            verdicts: None,
            layers: Some(layers),
        }
    }
}
