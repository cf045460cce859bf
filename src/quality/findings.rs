//! A part's alarms and unmonitored layers, gathered into findings that an engineer decides once.
//!
//! Alarms of one kind, at one place, in one layer or in consecutive ones are one finding. So are consecutive
//! unmonitored layers. Each member keeps its own disposition, so one that joins later opens the finding again.

use serde::Serialize;
use utoipa::ToSchema;

use crate::emission::alarms::{AlarmCause, AlarmKind};
use crate::error::Result;
use crate::store::alarms::{self, Alarm, AlarmFilter, RecordedAlarm};
use crate::store::dispositions::{Decision, Disposition};
use crate::store::parts::layers::{self, Coverage, LayerChoice, PartLayer};
use crate::store::parts::{self, Having, PartFilter, StoredPart};
use crate::store::{Page, Paging, Store};

/// Two alarms are at one place if they were raised within this distance, or else so many sections apart.
const PLACE_MM: f32 = 2.0;
const PLACE_SECTIONS: usize = 2;

#[derive(Serialize, ToSchema)]
pub struct EmissionFinding {
    pub process: String,
    pub job: Option<String>,
    pub part: String,
    pub machine: Option<String>,
    pub kind: EmissionFindingKind,
    pub first_layer: i32,
    pub last_layer: i32,
    /// How many of its members have no disposition.
    pub open: usize,
    /// `rejected` if any member is, `accepted` if all are, and otherwise null.
    pub decision: Option<Decision>,
    /// Its members, from the bottom up. One of the two lists is empty.
    pub alarms: Vec<RecordedAlarm>,
    pub layers: Vec<PartLayer>,
}

#[derive(Clone, Copy, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum EmissionFindingKind {
    Hot,
    Cold,
    Sensor,
    Unmonitored,
}

/// The findings of a page of parts: the newest part first, and each part's from the bottom up.
pub async fn list(
    store: &Store,
    filter: &PartFilter,
    only_open: bool,
    paging: &Paging,
) -> Result<Page<EmissionFinding>> {
    let having = if only_open {
        Having::OpenEmissionFindings
    } else {
        Having::Emission
    };
    let Page {
        items: parts,
        next_cursor,
    } = parts::list(&store.db, filter, having, paging).await?;
    let mut items = Vec::new();
    for part in &parts {
        items.extend(of_part(store, part).await?);
    }
    items.retain(|finding| !only_open || finding.open > 0);
    Ok(Page { items, next_cursor })
}

async fn of_part(store: &Store, part: &StoredPart) -> Result<Vec<EmissionFinding>> {
    let filter = AlarmFilter {
        process: Some(part.key.process.clone()),
        job: part.key.job().map(Into::into),
        part: Some(part.key.part.clone()),
        ..AlarmFilter::default()
    };
    let mut alarms = alarms::list(&store.db, &filter, &Paging::ALL).await?.items;
    alarms.sort_by_key(|recorded| (recorded.alarm.layer, recorded.alarm.section));
    let mut layers = layers::select(
        &store.db,
        LayerChoice {
            part: Some(part.id),
            ..LayerChoice::default()
        },
    )
    .await?;
    // A rejection still counts after its layer was sent again, so it must stay within reach.
    layers.retain(|layer| layer.coverage == Coverage::Unmonitored || layer.disposition.is_some());

    let mut findings = Vec::new();
    for alarms in gather(
        alarms,
        |recorded| recorded.alarm.layer,
        |a, b| continues(&a.alarm, &b.alarm),
    ) {
        findings.push(EmissionFinding::new(part, alarms, Vec::new()));
    }
    for layers in gather(layers, |record| record.layer, |a, b| a.dataset == b.dataset) {
        findings.push(EmissionFinding::new(part, Vec::new(), layers));
    }
    findings.sort_by_key(|finding| finding.first_layer);
    Ok(findings)
}

/// Groups `members`, which come from the bottom up. Each joins the first group in which it `continues` a member
/// of its own layer or of the one below.
fn gather<T>(
    members: Vec<T>,
    layer_of: impl Fn(&T) -> i32,
    continues: impl Fn(&T, &T) -> bool,
) -> Vec<Vec<T>> {
    let mut finished = Vec::new();
    let mut growing: Vec<Vec<T>> = Vec::new();
    for member in members {
        let is_near = |other: &T| layer_of(&member).abs_diff(layer_of(other)) <= 1;
        finished.extend(growing.extract_if(.., |group| !group.last().is_some_and(is_near)));
        let takes_it = |group: &Vec<T>| {
            group
                .iter()
                .rev()
                .take_while(|other| is_near(other))
                .any(|other| continues(other, &member))
        };
        match growing.iter().position(takes_it) {
            Some(index) => growing[index].push(member),
            None => growing.push(vec![member]),
        }
    }
    finished.extend(growing);
    finished
}

fn continues(earlier: &Alarm, later: &Alarm) -> bool {
    if earlier.dataset != later.dataset || earlier.kind != later.kind {
        return false;
    }
    // A fault of the sensor or of the whole layer has no place.
    let is_everywhere = |alarm: &Alarm| {
        alarm.kind == AlarmKind::Sensor
            || matches!(
                alarm.cause,
                AlarmCause::Level | AlarmCause::Drift | AlarmCause::Reference
            )
    };
    if is_everywhere(earlier) || is_everywhere(later) {
        return is_everywhere(earlier) && is_everywhere(later) || share_sections(earlier, later);
    }
    match [earlier, later].map(|alarm| alarm.x_mm.zip(alarm.y_mm)) {
        [Some((x, y)), Some((other_x, other_y))] => (x - other_x).hypot(y - other_y) <= PLACE_MM,
        _ => share_sections(earlier, later),
    }
}

fn share_sections(a: &Alarm, b: &Alarm) -> bool {
    let reaches = |alarm: &Alarm, section: usize| {
        alarm
            .cleared_section
            .is_none_or(|end| section <= end + PLACE_SECTIONS)
    };
    reaches(a, b.section) && reaches(b, a.section)
}

impl EmissionFinding {
    fn new(part: &StoredPart, alarms: Vec<RecordedAlarm>, layers: Vec<PartLayer>) -> Self {
        let of_alarms = alarms
            .iter()
            .map(|recorded| (recorded.alarm.layer, recorded.disposition.as_ref()));
        let of_layers = layers
            .iter()
            .map(|record| (record.layer, record.disposition.as_ref()));
        let (numbers, dispositions): (Vec<i32>, Vec<Option<&Disposition>>) =
            of_alarms.chain(of_layers).unzip();
        let open = dispositions
            .iter()
            .filter(|disposition| disposition.is_none())
            .count();
        let decision = if dispositions
            .iter()
            .flatten()
            .any(|given| given.decision == Decision::Rejected)
        {
            Some(Decision::Rejected)
        } else {
            (open == 0).then_some(Decision::Accepted)
        };
        let kind = match alarms.first().map(|recorded| recorded.alarm.kind) {
            Some(AlarmKind::Hot) => EmissionFindingKind::Hot,
            Some(AlarmKind::Cold) => EmissionFindingKind::Cold,
            Some(AlarmKind::Sensor) => EmissionFindingKind::Sensor,
            None => EmissionFindingKind::Unmonitored,
        };
        Self {
            process: part.key.process.clone(),
            job: part.key.job().map(Into::into),
            part: part
                .spelling
                .clone()
                .unwrap_or_else(|| part.key.part.clone()),
            machine: part.machine.clone(),
            kind,
            first_layer: numbers[0],
            last_layer: numbers[numbers.len() - 1],
            open,
            decision,
            alarms,
            layers,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn members_of_consecutive_layers_at_one_place_are_one_group() {
        let members = vec![
            (1, 'a'),
            (1, 'b'),
            (2, 'b'),
            (2, 'a'),
            (3, 'a'),
            (4, 'b'),
            (5, 'a'),
        ];
        let groups = gather(
            members,
            |(layer, _)| *layer,
            |(_, place), (_, other)| place == other,
        );
        let layers: Vec<Vec<i32>> = groups
            .iter()
            .map(|group| group.iter().map(|(layer, _)| *layer).collect())
            .collect();
        assert_eq!(layers, [vec![1, 2], vec![1, 2, 3], vec![4], vec![5]]);
    }
}
