//! Importing a build's readings, all or nothing: pack each file, survey the plate, cut, commit.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::upload::Upload;
use super::{Attempt, cut};
use crate::catalog;
use crate::catalog::plates::{PartMerge, PlateChange};
use crate::emission::parts::Part;
use crate::emission::readings::{self, Block, ColumnNames, Header, Owner, packed};
use crate::emission::survey::ScannerScale;
use crate::emission::{
    ALL_PARTS, Cutting, CuttingOptions, LayerSections, Plate, Tally, episodes, layer_order, layout,
    parts,
};
use crate::error::{Code, Error, Result};
use crate::formats::archive::{self, Entry};
use crate::formats::part_order;
use crate::formats::unreadable;
use crate::formats::warnings::ImportWarnings;
use crate::learn::{ModelKind, Supervisor};
use crate::store::emission::recordings::{self, Recording};
use crate::store::emission::{self, layers};
use crate::store::keys::Caller;
use crate::store::{Hash, datasets};
use crate::{limits, quality};

/// Where the simulator writes its episodes.
pub const EPISODES: &str = "truth/episodes.csv";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EmissionImport {
    pub dataset: String,
    pub upload: Upload,
    pub options: CuttingOptions,
    #[serde(default)]
    pub columns: ColumnNames,
    pub pyrometer: Option<u32>,
    pub simulated: bool,
    /// Who asked for it.
    #[serde(default = "Caller::local")]
    pub caller: Caller,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct EmissionImportReport {
    pub files: usize,
    pub sections: usize,
    pub tally: Tally,
    /// The size of the sections, and the rate that the readings were taken to have.
    #[serde(default)]
    pub section_readings: u32,
    #[serde(default)]
    pub sample_rate_hz: f64,
    /// Each scale that was used. Readings without positions have none.
    pub scales: Vec<ScannerScale>,
    /// Files that hold no readings of the chosen pyrometer.
    pub skipped: ImportWarnings,
    pub duplicates: ImportWarnings,
    /// Files whose unfinished last row was left out.
    pub cut_short: ImportWarnings,
    pub parts_without_readings: ImportWarnings,
    /// Layers that lost most of their readings, while the import as a whole did not.
    #[serde(default)]
    pub mostly_dropped: ImportWarnings,
    /// The gaps between a part's layers in the dataset.
    #[serde(default)]
    pub missing_layers: ImportWarnings,
}

/// One layer of one file, stored.
struct Packed {
    name: String,
    owner: Owner,
    header: Header,
    blob: Hash,
}

impl EmissionImportReport {
    pub(super) fn of(
        recordings: &[Recording],
        layers: &[LayerSections],
        cutting: &Cutting,
    ) -> Self {
        let scales: BTreeMap<u64, ScannerScale> = recordings
            .iter()
            .filter_map(|recording| recording.scale)
            .map(|scale| (scale.bits_per_mm.to_bits(), scale))
            .collect();
        let mut mostly_dropped = ImportWarnings::default();
        for recording in recordings
            .iter()
            .filter(|recording| recording.tally.check(cutting).is_err())
        {
            mostly_dropped.warn(format!(
                "layer {} of part {}",
                recording.layer, recording.part
            ));
        }
        Self {
            section_readings: cutting.section_readings,
            sample_rate_hz: cutting.sample_rate_hz,
            mostly_dropped,
            files: recordings.len(),
            sections: layers.iter().map(|layer| layer.sections.len()).sum(),
            tally: recordings.iter().map(|recording| recording.tally).sum(),
            scales: scales.into_values().collect(),
            ..Self::default()
        }
    }
}

impl EmissionImport {
    pub(super) async fn run(self, attempt: &Attempt) -> Result<()> {
        let (files, process) = (self.upload.open(attempt).await?, &attempt.process);
        let table = files
            .table("parameters", parts::read)?
            .map(|table| table.1)
            .unwrap_or_default();
        let mut tx = attempt.store.begin().await?;
        let dataset = datasets::find(&mut *tx, process, &self.dataset).await?;
        let change = PlateChange {
            parts: table.parts,
            merge: PartMerge::Update,
            options: self.options,
            columns: self.columns,
        };
        let plate = catalog::plates::apply(&mut tx, process, dataset.as_ref(), change).await?;
        drop(tx);

        let read = attempt.compute(move |attempt| {
            let mut entries = archive::unpack(files.all("readings"))?;
            let truth = entries
                .extract_if(.., |entry| entry.name.ends_with(EPISODES))
                .chain(files.all("episodes"))
                .last();
            let episodes = truth
                .map(|entry| {
                    episodes::read(&entry.read(limits::TABLE_BYTES)?)
                        .map_err(|error| error.in_file(&entry.name))
                })
                .transpose()?;
            Ok((read(attempt, entries, self.pyrometer, plate)?, episodes))
        });
        let ((mut plate, mut arrivals, mut sections, mut report), episodes) = read.await?;

        let mut tx = attempt.begin().await?;
        let dataset = catalog::datasets::claim(
            &mut tx,
            process,
            &self.dataset,
            ModelKind::Emission,
            self.simulated || table.simulated,
        )
        .await?;
        let known = recordings::all(&mut *tx, dataset.id).await?;
        if !known.is_empty() && dataset.settings.cutting.as_ref() != Some(&plate.cutting) {
            return Err(Code::Conflict
                .because("the dataset was cut with other settings meanwhile; import again"));
        }
        for old in &known {
            let overlaps = |part: &str, layer: i32| {
                layer == old.layer
                    && (part == old.part || part == ALL_PARTS || old.part == ALL_PARTS)
            };
            for arrival in arrivals.extract_if(.., |arrival| overlaps(&arrival.part, arrival.layer))
            {
                let name = format!("layer {} of part {}", old.layer, old.part);
                // A stream is packed in other pieces than a file, so its blob differs.
                if arrival.blob != old.blob
                    && (old.received_bytes.is_none()
                        || (&arrival.part, arrival.tally) != (&old.part, old.tally))
                {
                    return Err(Code::Conflict
                        .because(format!("the dataset has other readings for {name}")));
                }
                report
                    .duplicates
                    .warn(format!("{name} is in the dataset already"));
                sections.retain(|layer| !overlaps(&layer.part, layer.layer));
            }
        }
        quality::limits::set_plate(&mut tx, &self.caller, &dataset, &mut plate).await?;
        recordings::put_all(&mut *tx, dataset.id, &arrivals).await?;
        layers::put_all(&mut tx, dataset.id, &sections).await?;
        if let Some(episodes) = episodes {
            emission::add_episodes(&mut *tx, dataset.id, &episodes).await?;
        }
        let EmissionImportReport {
            skipped,
            duplicates,
            cut_short,
            parts_without_readings,
            ..
        } = report;
        let missing_layers = missing_layers(known.iter().chain(&arrivals));
        let counts = EmissionImportReport::of(&arrivals, &sections, &plate.cutting);
        attempt
            .finish(
                tx,
                &EmissionImportReport {
                    skipped,
                    duplicates,
                    cut_short,
                    parts_without_readings,
                    missing_layers,
                    ..counts
                },
            )
            .await
    }
}

fn missing_layers<'a>(recordings: impl Iterator<Item = &'a Recording>) -> ImportWarnings {
    let mut layers: Vec<(&str, i32)> = recordings
        .map(|file| (file.part.as_str(), file.layer))
        .collect();
    layers.sort_by_key(|&(part, layer)| layer_order(part, layer));
    let mut missing = ImportWarnings::default();
    for &[(part, below), (next_part, above)] in layers.array_windows() {
        if let Some(gap) = layout::layers_between(below, above).filter(|_| part == next_part) {
            missing.warn(format!("{gap} of part {part}"));
        }
    }
    missing
}

fn read(
    attempt: &Attempt,
    entries: Vec<Entry>,
    pyrometer: Option<u32>,
    mut plate: Plate,
) -> Result<(
    Plate,
    Vec<Recording>,
    Vec<LayerSections>,
    EmissionImportReport,
)> {
    let (mut report, (chosen, others)) = (
        EmissionImportReport::default(),
        layout::select(entries, |entry| &entry.name, pyrometer),
    );
    others
        .iter()
        .for_each(|entry| report.skipped.warn(&entry.name));
    let (done, names) = (
        AtomicU64::new(0),
        Vec::from_iter(plate.parts.iter().map(|part| part.part.as_str())),
    );
    let pack = |entry: &Entry| {
        attempt.progress(
            "reading",
            done.fetch_add(1, Ordering::Relaxed),
            chosen.len() as u64,
        )?;
        let owner = layout::owner(&entry.name, &names);
        match pack(attempt, entry, &owner, &plate.columns) {
            // A job folder holds other tables too, such as that of the parameters.
            Err(error) if readings::is_other_table(&error) && !owner.names_layer() => {
                Ok(Err(error))
            }
            packed => packed.map(Ok),
        }
    };
    let mut files = Vec::new();
    let mut other_tables = Vec::new();
    for (entry, packed) in chosen
        .iter()
        .zip(chosen.par_iter().map(pack).collect::<Result<Vec<_>>>()?)
    {
        match packed {
            Ok(packed) if packed.is_empty() => report
                .skipped
                .warn(format!("{} has no readings", entry.name)),
            Ok(packed) => {
                if packed[0].header.cut_short {
                    report.cut_short.warn(&entry.name);
                }
                files.extend(packed);
            }
            Err(error) => report
                .skipped
                .warn(other_tables.push_mut(error).to_string()),
        }
    }
    if files.is_empty() {
        let nothing =
            unreadable("no file has readings: rows of 4 or 10 numbers, or a column named emission");
        return Err(other_tables.pop().unwrap_or(nothing.in_field("readings")));
    }

    let (headers, mut recordings): (Vec<Header>, Vec<Recording>) =
        place(&mut plate, files)?.into_iter().unzip();
    cut::measure_scale(attempt, &mut plate, &recordings, &headers)?;
    // Some labs find all parts in the folder of the first.
    let are_of_first_part = recordings
        .iter()
        .all(|recording| recording.part == plate.parts[0].part);
    if plate.parts.len() > 1
        && are_of_first_part
        && plate
            .melted_areas(&cut::file(attempt, &recordings[0])?)?
            .len()
            == plate.parts.len()
    {
        recordings
            .iter_mut()
            .for_each(|recording| recording.part = ALL_PARTS.into());
    }
    let sections = cut::cut_all(attempt, &plate, &mut recordings)?;
    cut::check_sections(&recordings, &plate.cutting)?;
    for Part { part, .. } in &plate.parts {
        if sections
            .iter()
            .all(|layer| layer.part != *part || layer.sections.is_empty())
        {
            report.parts_without_readings.warn(part);
        }
    }
    Ok((plate, recordings, sections, report))
}

/// Stores each layer in `entry` as a packed blob.
fn pack(
    attempt: &Attempt,
    entry: &Entry,
    by_path: &Owner,
    columns: &ColumnNames,
) -> Result<Vec<Packed>> {
    let store = |owner: &Owner, header: Header, file: Vec<u8>| {
        Ok::<_, Error>(Packed {
            name: entry.name.clone(),
            owner: owner.or(by_path),
            header,
            blob: attempt.wait(attempt.store.blobs.put(file))?,
        })
    };
    let start = entry.start(packed::MAGIC.len())?;
    if start.starts_with(packed::MAGIC) {
        let file = entry.read(limits::RECORDING_BYTES)?;
        let (header, frames) = packed::open(&file).map_err(|error| error.in_file(&entry.name))?;
        return if frames.is_empty() {
            Ok(Vec::new())
        } else {
            Ok(vec![store(&Owner::default(), header, file)?])
        };
    }

    // A table may hold a whole build, so only the layer being read stays in memory. The header is
    // known from the first row on, but for its `cut_short`, which concerns only the last layer.
    let (mut open, mut stored) = (Vec::<(Owner, Vec<u8>)>::new(), Vec::new());
    let mut sink = |header: &Header, owner: &Owner, block: &Block| {
        attempt.keep_going()?;
        for (owner, frames) in open.extract_if(.., |open| {
            (open.0.layer, open.0.height_mm) != (owner.layer, owner.height_mm)
        }) {
            stored.push(store(&owner, *header, packed::file(header, &frames)?)?);
        }
        archive::check_count(stored.len() + 100 * open.len())?;
        let place = open
            .iter()
            .position(|open| open.0 == *owner)
            .unwrap_or(open.len());
        open.extend((place == open.len()).then(|| (owner.clone(), Vec::new())));
        packed::append(block, &mut open[place].1)
    };
    let header = entry.stream(|reader| {
        if !start.starts_with(readings::parquet::MAGIC) {
            return readings::read_text(reader, columns, &mut sink);
        }
        let mut file = tempfile::tempfile()?;
        std::io::copy(reader, &mut file).map_err(unreadable)?;
        readings::parquet::read(file, columns, &mut sink)
    })?;
    open.into_iter()
        .map(|(owner, frames)| store(&owner, header, packed::file(&header, &frames)?))
        .chain(stored.into_iter().map(Ok))
        .collect()
}

/// Gives each file its part and layer, from the bottom up, and the parts their thickness.
fn place(plate: &mut Plate, files: Vec<Packed>) -> Result<Vec<(Header, Recording)>> {
    plate.learn_thickness(&Vec::from_iter(
        files.iter().filter_map(|file| file.owner.height_mm),
    ));
    let (mut placed, mut names, is_alone) = (
        Vec::new(),
        HashMap::new(),
        files.iter().all(|file| file.name == files[0].name),
    );
    for Packed {
        name,
        owner,
        header,
        blob,
    } in files
    {
        let (part, thickness_mm) = plate
            .place(owner.part.as_deref())
            .map_err(|error| error.in_file(&name))?;
        let layer = owner.layer(thickness_mm).or_else(|error| {
            if is_alone {
                Ok(1)
            } else {
                Err(error.in_file(&name))
            }
        })?;
        layout::check_layer(layer).map_err(|error| error.in_file(&name))?;
        if let Some(other) = names.insert((part.clone(), layer), name.clone()) {
            return Err(unreadable(format!("layer {layer} of part {part} was read from {other} already; a layer's rows must stand together, and thickness_mm must fit the heights")).in_file(&name));
        }
        placed.push((header, Recording::imported(part, layer, blob)));
    }
    if let Some(((_, layer), name)) = names.iter().find(|((part, layer), _)| {
        part != ALL_PARTS && names.contains_key(&(ALL_PARTS.into(), *layer))
    }) {
        return Err(
            unreadable(format!("layer {layer} also comes as one file of all parts")).in_file(name),
        );
    }
    placed.sort_by(|(_, a), (_, b)| {
        (a.layer, part_order(&a.part)).cmp(&(b.layer, part_order(&b.part)))
    });
    Ok(placed)
}
