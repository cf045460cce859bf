//! One part's layer, as its sections arrive.

use super::effects::Effects;
use crate::emission::alarms::{
    Excursion, Excursions, Expectation, LayerMonitor, MonitoredBy, Monitoring, Rules,
};
use crate::emission::monitored::CheckedSections;
use crate::emission::stream::PartState;
use crate::emission::{LayerEnd, LayerSections, Row, RowMaker, Section};
use crate::error::Result;
use crate::monitor::watcher::{Watcher, history_below};
use crate::quality::LayerProgress;
use crate::store::Tx;
use crate::store::emission::layers::LayerId;
use crate::store::emission::pieces::{self, StoredLayer, Tail};

/// A window that may reach into the layers below finds its sections in so many of them.
const WINDOW_LAYERS: usize = 6;

pub struct LiveLayer<'a> {
    pub id: LayerId<'a>,
    pub watcher: &'a Watcher<'a>,
    pub rules: Rules<'a>,
    pub simulated: bool,
    /// Says why, if too little of the ended layer could be checked.
    pub loss: Option<String>,
    /// How many rows of the ended layer's file could not be read.
    pub skipped_rows: u64,
    pub section_readings: u32,
}

impl LiveLayer<'_> {
    /// Checks and stores the `new` sections, and ends the layer if they are its last. `carried` is what the
    /// chunk before left, and the result what this one leaves.
    pub async fn extend(
        &self,
        tx: &mut Tx,
        carried: Option<PartState>,
        new: &LayerSections,
        effects: &mut Effects<'_>,
    ) -> Result<PartState> {
        let is_new = carried.is_none();
        let (mut state, expectation) = match carried {
            Some(state) if new.sections.is_empty() && new.end.is_none() => return Ok(state),
            Some(state) => (state, self.id.expectation(&mut **tx).await?),
            None => self.begin(tx, effects).await?,
        };
        if is_new && new.end.is_none() {
            effects.add_progress(self, LayerProgress::Open, &state.monitoring);
        }
        let expectation = expectation.as_ref();
        self.update_monitoring(tx, &mut state, expectation, effects)
            .await?;

        let known = state.monitor.course().sections();
        let mut changed = Vec::new();
        if !new.sections.is_empty() {
            changed = self
                .check(tx, &mut state, expectation, &new.sections, effects)
                .await?;
        }
        match new.end {
            None => changed.extend(
                state
                    .excursions
                    .standing()
                    .filter(|standing| standing.section >= known),
            ),
            Some(end) => {
                changed.extend(state.excursions.end());
                changed.extend(self.conclude(tx, expectation, end).await?);
            }
        }
        for excursion in &changed {
            effects.add_alarm(self, excursion);
        }
        if new.end.is_some() {
            // A fault could hide in so many unreadable rows.
            let has_gap = self.skipped_rows >= u64::from(self.section_readings);
            let progress = if self.loss.is_some() || has_gap {
                LayerProgress::Lost
            } else {
                LayerProgress::Ended
            };
            effects.add_progress(self, progress, &state.monitoring);
        }
        Ok(state)
    }

    async fn begin(
        &self,
        tx: &mut Tx,
        effects: &mut Effects<'_>,
    ) -> Result<(PartState, Option<Expectation>)> {
        let history = history_below(tx, self.id, &self.rules).await?;
        let expectation = history.expect(self.id.layer, self.rules.parameters);
        let monitoring = self.watcher.monitoring(expectation.as_ref(), &self.rules);
        let monitoring = self
            .id
            .begin(&mut **tx, expectation.as_ref(), &monitoring)
            .await?;
        effects.add_monitoring(self.id, &monitoring);

        // A stream whose state has format 1 has sections already, and carries no monitor.
        let mut state = PartState {
            monitor: LayerMonitor::default(),
            excursions: Excursions::default(),
            monitoring,
        };
        let stored = pieces::tail(&mut **tx, self.id, 0).await?;
        for (section, check) in stored.sections.iter().zip(&stored.checks) {
            state
                .monitor
                .step(section, check.next, expectation.as_ref(), &self.rules);
            state.excursions.push(section, check);
        }
        Ok((state, expectation))
    }

    /// The champion or the part's limit may have changed since the layer began.
    async fn update_monitoring(
        &self,
        tx: &mut Tx,
        state: &mut PartState,
        expectation: Option<&Expectation>,
        effects: &mut Effects<'_>,
    ) -> Result<()> {
        let weakest = match &self.loss {
            Some(loss) => Monitoring {
                by: MonitoredBy::None,
                model_version: None,
                reason: Some(loss.clone()),
            },
            None => {
                let now = self.watcher.monitoring(expectation, &self.rules);
                state
                    .monitoring
                    .clone()
                    .weaker(now)
                    .with_skipped_rows(self.skipped_rows)
            }
        };
        if weakest != state.monitoring {
            self.id.set_monitoring(&mut **tx, &weakest).await?;
            effects.add_monitoring(self.id, &weakest);
            state.monitoring = weakest;
        }
        Ok(())
    }

    /// Returns the alarms that cleared with the `new` sections.
    async fn check(
        &self,
        tx: &mut Tx,
        state: &mut PartState,
        expectation: Option<&Expectation>,
        new: &[Section],
        effects: &mut Effects<'_>,
    ) -> Result<Vec<Excursion>> {
        let known = state.monitor.course().sections();
        let encoding = self.watcher.recipe().map(|recipe| &recipe.encoding);
        let window = encoding.map_or(1, |encoding| encoding.window);
        let mut tail = pieces::tail(&mut **tx, self.id, known.saturating_sub(window)).await?;
        let needs_below = encoding.is_some_and(|encoding| {
            encoding.previous_layer || (!encoding.guided && known < window)
        });
        let below = match self.id.layer.checked_sub(1).filter(|_| needs_below) {
            Some(layer) => {
                pieces::up_to(&mut **tx, LayerId { layer, ..self.id }, WINDOW_LAYERS, 1).await?
            }
            None => Vec::new(),
        };

        let (mut rows, maker) = self.earlier_rows(&below, &tail, expectation);
        rows.extend(maker.rows_after(state.monitor.course(), new));
        let forecasts = self.watcher.forecasts(&rows, new.len()).await?;
        tail.sections.extend(new);
        let mut cleared = Vec::new();
        for (section, next) in new.iter().zip(forecasts) {
            let check =
                self.watcher
                    .sign(state.monitor.step(section, next, expectation, &self.rules));
            cleared.extend(state.excursions.push(section, &check));
            tail.checks.push(check);
        }
        pieces::put_tail(tx, self.id, &tail, known).await?;

        let checked = CheckedSections {
            part: self.id.part,
            layer: self.id.layer,
            first: tail.first,
            sections: &tail.sections,
            checks: &tail.checks,
            check_below: below.last().and_then(|below| below.checks.last()),
            simulated: self.simulated,
        };
        let sections = (known..known + new.len())
            .filter_map(|order| checked.get(order))
            .collect();
        effects.add_sections(sections, tail.checks.last().and_then(|check| check.next));
        Ok(cleared)
    }

    /// The model's view of the layers `below`, and then of `tail`; and what makes this layer's further rows.
    fn earlier_rows<'a>(
        &'a self,
        below: &'a [StoredLayer],
        tail: &Tail,
        expectation: Option<&'a Expectation>,
    ) -> (Vec<Row>, RowMaker<'a>) {
        let parameters = self.rules.parameters;
        let searches_below = self
            .watcher
            .recipe()
            .is_some_and(|recipe| recipe.encoding.previous_layer);
        let mut rows = Vec::new();
        let mut layer_below = &[][..];
        for StoredLayer {
            sections: layer, ..
        } in below
        {
            let maker = RowMaker {
                parameters,
                layer: layer.layer,
                expectation: None,
                below: layer_below,
            };
            rows.extend(maker.rows(&layer.sections));
            if searches_below {
                layer_below = &layer.sections;
            }
        }
        let maker = RowMaker {
            parameters,
            layer: self.id.layer,
            expectation,
            below: layer_below,
        };
        for (order, (section, check)) in (tail.first..).zip(tail.sections.iter().zip(&tail.checks))
        {
            rows.push(maker.row(order, section, check.expected_means()));
        }
        (rows, maker)
    }

    /// Stores what the ended layer teaches, and returns the alarm that its end raises.
    async fn conclude(
        &self,
        tx: &mut Tx,
        expectation: Option<&Expectation>,
        end: LayerEnd,
    ) -> Result<Option<Excursion>> {
        let history = history_below(tx, self.id, &self.rules).await?;
        let sections = pieces::tail(&mut **tx, self.id, 0).await?.sections;
        let layer = LayerSections {
            sections,
            ..LayerSections::new(self.id.part, self.id.layer)
        };
        let conclusion = history.conclude(&layer, end, expectation, &self.rules);
        self.id.conclude(&mut **tx, end, &conclusion).await?;
        Ok(conclusion.fault)
    }
}
