//! Grouping a part's alarms and unmonitored layers into findings that an engineer decides at once.
//!
//! Alarms form one finding if they have the same kind and place, and lie in the same layer or in
//! consecutive ones. Consecutive unmonitored layers form one finding too. Each member keeps its own
//! disposition, so a member that joins later reopens the finding. An indication is a finding by itself.

use serde::Serialize;
use utoipa::ToSchema;

use crate::emission::alarms::{AlarmCause, AlarmKind};
use crate::error::Result;
use crate::store::alarms::{self, Alarm, AlarmFilter, RecordedAlarm};
use crate::store::dispositions::{Decision, Disposition};
use crate::store::parts::indications::{self, Indication, IndicationKind};
use crate::store::parts::layers::{self, Coverage, PartLayer, PartLayerFilter};
use crate::store::parts::{self, EvidenceFilter, PartFilter, StoredPart};
use crate::store::{Page, Paging, Store};

/// Two alarms are at the same place if they were raised at most this far apart.
const MAX_DISTANCE_MM: f32 = 2.0;
/// Where positions cannot be compared, at most this many sections may lie between the two alarms.
const MAX_GAP_SECTIONS: usize = 2;

/// A group of related alarms or of consecutive unmonitored layers, or one indication.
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
    /// `rejected` if any member is rejected, `accepted` if all are accepted, and otherwise null.
    pub decision: Option<Decision>,
    /// Its members, from the bottom up. Only one of `alarms`, `layers` and `indications` has any.
    pub alarms: Vec<RecordedAlarm>,
    pub layers: Vec<PartLayer>,
    pub indications: Vec<Indication>,
}

#[derive(Clone, Copy, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum EmissionFindingKind {
    Hot,
    Cold,
    Sensor,
    Unmonitored,
    Region,
    Unchecked,
    Pores,
}

/// Which findings to list.
#[derive(Clone, Copy, PartialEq)]
pub enum FindingSelection {
    All,
    /// Only those in which some alarm or layer has no disposition.
    Open,
}

/// The findings of one page of parts. The newest part comes first, and each part's findings are
/// listed from the bottom up.
pub(crate) async fn list(
    store: &Store,
    filter: &PartFilter,
    selection: FindingSelection,
    paging: &Paging,
) -> Result<Page<EmissionFinding>> {
    let having = match selection {
        FindingSelection::All => EvidenceFilter::Emission,
        FindingSelection::Open => EvidenceFilter::OpenEmissionFindings,
    };
    let parts = parts::list(&store.db, filter, having, paging).await?;

    let mut findings = Vec::new();
    for part in &parts.items {
        findings.extend(findings_of_part(store, part).await?);
    }
    if selection == FindingSelection::Open {
        findings.retain(|finding| finding.open > 0);
    }
    Ok(Page {
        items: findings,
        next_cursor: parts.next_cursor,
    })
}

/// All findings of one part, from the bottom up.
async fn findings_of_part(store: &Store, part: &StoredPart) -> Result<Vec<EmissionFinding>> {
    let alarm_groups = group_across_layers(
        load_alarms(store, part).await?,
        |recorded| recorded.alarm.layer,
        |earlier, later| is_same_fault(&earlier.alarm, &later.alarm),
    );
    let layer_groups = group_across_layers(
        load_layers_to_review(store, part).await?,
        |record| record.layer,
        |earlier, later| earlier.dataset == later.dataset,
    );

    let mut findings = Vec::new();
    for alarms in alarm_groups {
        findings.push(EmissionFinding::new(part, alarms, Vec::new()));
    }
    for layers in layer_groups {
        findings.push(EmissionFinding::new(part, Vec::new(), layers));
    }
    for indication in indications::of_part(&store.db, part.id).await? {
        findings.push(EmissionFinding::of_indication(part, indication));
    }
    findings.sort_by_key(|finding| finding.first_layer);
    Ok(findings)
}

/// A part's alarms, in the order of scanning.
async fn load_alarms(store: &Store, part: &StoredPart) -> Result<Vec<RecordedAlarm>> {
    let filter = AlarmFilter {
        process: Some(part.key.process.clone()),
        job: part.key.job().map(String::from),
        part: Some(part.key.part.clone()),
        ..AlarmFilter::default()
    };
    let mut alarms = alarms::list(&store.db, &filter, &Paging::ALL).await?.items;
    alarms.sort_by_key(|recorded| (recorded.alarm.layer, recorded.alarm.section));
    Ok(alarms)
}

/// A part's layers that are unmonitored or have a disposition. A rejection still counts after its
/// layer was sent again, so a reviewer must still be able to find that layer.
async fn load_layers_to_review(store: &Store, part: &StoredPart) -> Result<Vec<PartLayer>> {
    let filter = PartLayerFilter {
        part: Some(part.id),
        ..PartLayerFilter::default()
    };
    let mut layers = layers::select(&store.db, filter).await?;
    layers.retain(|layer| layer.coverage == Coverage::Unmonitored || layer.disposition.is_some());
    Ok(layers)
}

/// Groups `members`, which must be sorted from the bottom up.
///
/// Each member joins the first group that has a related member in the same layer or in the layer
/// below. If there is no such group, it starts a new one.
fn group_across_layers<T>(
    members: Vec<T>,
    layer_of: impl Fn(&T) -> i32,
    are_related: impl Fn(&T, &T) -> bool,
) -> Vec<Vec<T>> {
    let mut finished = Vec::new();
    let mut growing: Vec<Vec<T>> = Vec::new();
    for member in members {
        let is_adjacent = |other: &T| layer_of(&member).abs_diff(layer_of(other)) <= 1;

        // A group that has skipped a layer can never grow again.
        let has_ended = |group: &mut Vec<T>| !group.last().is_some_and(is_adjacent);
        finished.extend(growing.extract_if(.., has_ended));

        let has_related_member = |group: &Vec<T>| {
            let mut adjacent = group.iter().rev().take_while(|other| is_adjacent(other));
            adjacent.any(|other| are_related(other, &member))
        };
        match growing.iter().position(has_related_member) {
            Some(index) => growing[index].push(member),
            None => growing.push(vec![member]),
        }
    }
    finished.extend(growing);
    finished
}

/// Whether two alarms have the same dataset, kind and place.
fn is_same_fault(earlier: &Alarm, later: &Alarm) -> bool {
    if earlier.dataset != later.dataset || earlier.kind != later.kind {
        return false;
    }
    if affects_whole_layer(earlier) && affects_whole_layer(later) {
        return true;
    }
    if affects_whole_layer(earlier) || affects_whole_layer(later) {
        return have_nearby_sections(earlier, later);
    }
    match distance_mm(earlier, later) {
        Some(distance) => distance <= MAX_DISTANCE_MM,
        None => have_nearby_sections(earlier, later),
    }
}

/// Whether the alarm is about the sensor or the layer as a whole, so that it has no place.
fn affects_whole_layer(alarm: &Alarm) -> bool {
    let has_layer_cause = matches!(
        alarm.cause,
        AlarmCause::Level | AlarmCause::Drift | AlarmCause::Reference
    );
    alarm.kind == AlarmKind::Sensor || has_layer_cause
}

/// The distance between the places where two alarms were raised, if both have a position.
fn distance_mm(first: &Alarm, second: &Alarm) -> Option<f32> {
    let dx = first.x_mm? - second.x_mm?;
    let dy = first.y_mm? - second.y_mm?;
    Some(dx.hypot(dy))
}

/// Whether the sections of two alarms overlap, or nearly do.
fn have_nearby_sections(first: &Alarm, second: &Alarm) -> bool {
    let lasts_until = |alarm: &Alarm, section: usize| match alarm.cleared_section {
        Some(end) => section <= end + MAX_GAP_SECTIONS,
        None => true,
    };
    lasts_until(first, second.section) && lasts_until(second, first.section)
}

/// What a finding needs to know of one of its members.
struct Member<'a> {
    layer: i32,
    disposition: Option<&'a Disposition>,
}

impl Member<'_> {
    fn is_open(&self) -> bool {
        self.disposition.is_none()
    }

    fn is_rejected(&self) -> bool {
        self.disposition
            .is_some_and(|disposition| disposition.decision == Decision::Rejected)
    }
}

impl EmissionFinding {
    /// Exactly one of `alarms` and `layers` must have members.
    fn new(part: &StoredPart, alarms: Vec<RecordedAlarm>, layers: Vec<PartLayer>) -> Self {
        let alarm_members = alarms.iter().map(|recorded| Member {
            layer: recorded.alarm.layer,
            disposition: recorded.disposition.as_ref(),
        });
        let layer_members = layers.iter().map(|record| Member {
            layer: record.layer,
            disposition: record.disposition.as_ref(),
        });
        let members: Vec<Member<'_>> = alarm_members.chain(layer_members).collect();

        let kind = match alarms.first().map(|recorded| recorded.alarm.kind) {
            Some(AlarmKind::Hot) => EmissionFindingKind::Hot,
            Some(AlarmKind::Cold) => EmissionFindingKind::Cold,
            Some(AlarmKind::Sensor) => EmissionFindingKind::Sensor,
            None => EmissionFindingKind::Unmonitored,
        };
        let summary = Self::summarise(part, kind, &members);
        Self {
            alarms,
            layers,
            ..summary
        }
    }

    fn of_indication(part: &StoredPart, indication: Indication) -> Self {
        let detail = &indication.detail;
        let kind = match detail.kind {
            IndicationKind::Region => EmissionFindingKind::Region,
            IndicationKind::Unchecked => EmissionFindingKind::Unchecked,
            IndicationKind::Pores => EmissionFindingKind::Pores,
        };
        let member = Member {
            layer: detail.first_layer,
            disposition: indication.disposition.as_ref(),
        };
        let summary = Self::summarise(part, kind, &[member]);
        Self {
            last_layer: detail.last_layer,
            indications: vec![indication],
            ..summary
        }
    }

    /// The finding of these `members`, with empty lists of them.
    fn summarise(part: &StoredPart, kind: EmissionFindingKind, members: &[Member<'_>]) -> Self {
        let open = members.iter().filter(|member| member.is_open()).count();
        let decision = if members.iter().any(Member::is_rejected) {
            Some(Decision::Rejected)
        } else if open == 0 {
            Some(Decision::Accepted)
        } else {
            None
        };
        let part_name = part.spelling.as_ref().unwrap_or(&part.key.part);

        Self {
            process: part.key.process.clone(),
            job: part.key.job().map(String::from),
            part: part_name.clone(),
            machine: part.machine.clone(),
            kind,
            first_layer: members[0].layer,
            last_layer: members[members.len() - 1].layer,
            open,
            decision,
            alarms: Vec::new(),
            layers: Vec::new(),
            indications: Vec::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn members_of_consecutive_layers_at_one_place_are_one_group() {
        let layers_and_places = vec![
            (1, 'a'),
            (1, 'b'),
            (2, 'b'),
            (2, 'a'),
            (3, 'a'),
            (4, 'b'),
            (5, 'a'),
        ];

        let groups = group_across_layers(
            layers_and_places,
            |(layer, _)| *layer,
            |(_, place), (_, other_place)| place == other_place,
        );

        let layers: Vec<Vec<i32>> = groups
            .iter()
            .map(|group| group.iter().map(|(layer, _)| *layer).collect())
            .collect();
        assert_eq!(layers, [vec![1, 2], vec![1, 2, 3], vec![4], vec![5]]);
    }
}
