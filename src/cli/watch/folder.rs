//! Finding the layer files in a job folder, and saying why any other file of readings is not followed.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::Options;
use super::file::{DiskFile, LayerKey};
use super::log::problem;
use crate::emission::readings::Owner;
use crate::emission::{Plate, layout};
use crate::formats::archive::is_clutter;
use crate::store::emission::problems::NewStreamProblem;

const PCD: &str = ".pcd";
const TABLES: [&str; 3] = [".csv", ".tsv", ".txt"];
const PARQUET: [&str; 2] = [".parquet", ".pq"];

pub struct Folder {
    path: PathBuf,
    /// The folder's own name. Parts and pyrometers are known by their folders, so each file's name starts with it.
    top: String,
    /// The parameter table, which may lie in the folder.
    parameters: PathBuf,
    /// Once the first layer file has settled these, they never change: two sensors' readings must not mix.
    pyrometer: Option<Option<u32>>,
    follows_pcd: Option<bool>,
}

struct Found {
    file: DiskFile,
    owner: Owner,
}

impl Found {
    fn has_extension(&self, extensions: &[&str]) -> bool {
        has_extension(&self.file.name, extensions)
    }

    fn names_layer(&self) -> bool {
        self.owner.names_layer()
    }

    fn pyrometer(&self) -> Option<u32> {
        layout::pyrometer(&self.file.name)
    }
}

fn has_extension(name: &str, extensions: &[&str]) -> bool {
    let name = name.to_lowercase();
    extensions.iter().any(|extension| name.ends_with(extension))
}

/// The problem with a file in a part's folder that is named as a layer, but is of no type that is followed.
fn unknown_type(name: &str, parts: &[&str]) -> Option<NewStreamProblem> {
    let (folder, file) = name.rsplit_once('/')?;
    let extension = file.rsplit_once('.').map(|(_, extension)| extension);
    let extension = extension.filter(|extension| extension.starts_with(char::is_alphabetic));
    // The stem is tried too, for a packed file such as `0.27.pcd.gz`.
    let stem = &name[..name.len() - extension.map_or(0, |extension| extension.len() + 1)];
    let owners = [name, stem].map(|path| layout::owner(path, parts));
    let is_of_layer = owners
        .iter()
        .any(|owner| owner.part.is_some() && owner.names_layer());
    let files = extension.map_or_else(
        || "files without an extension".into(),
        |extension| format!(".{extension} files"),
    );
    let detail =
        format!("its {files} are not followed, since only .pcd, .csv, .tsv and .txt files are");
    is_of_layer.then(|| problem(folder, detail))
}

pub struct Listing {
    layers: Vec<Found>,
    problems: Vec<NewStreamProblem>,
    pyrometer: Option<u32>,
    /// Those of the layer files that are not followed.
    other_pyrometers: BTreeSet<Option<u32>>,
}

impl Folder {
    pub fn new(options: &Options) -> io::Result<Self> {
        let path = options.folder.canonicalize()?;
        Ok(Self {
            top: path
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into(),
            path,
            parameters: options.parameters.canonicalize().unwrap_or_default(),
            pyrometer: options.pyrometer.map(Some),
            follows_pcd: None,
        })
    }

    pub fn name(&self) -> String {
        self.path.display().to_string()
    }

    /// Fails only if the folder itself cannot be read.
    pub fn list(&mut self, plate: &Plate) -> io::Result<Listing> {
        let mut problems = Vec::new();
        let (parquet, mut found): (Vec<_>, Vec<_>) = self
            .walk(plate, &mut problems)?
            .into_iter()
            .partition(|found| found.has_extension(&PARQUET));
        let unstreamable = |found: &Found| {
            problem(
                &found.file.name,
                "Parquet cannot be followed while it grows; import it",
            )
        };
        problems.extend(
            parquet
                .iter()
                .filter(|found| found.names_layer())
                .map(unstreamable),
        );

        let layers = || found.iter().filter(|found| found.names_layer());
        if layers().next().is_some() {
            let pcd_files = || layers().filter(|found| found.has_extension(&[PCD])).count();
            self.follows_pcd
                .get_or_insert_with(|| 2 * pcd_files() >= layers().count());
        }
        if let Some(follows_pcd) = self.follows_pcd {
            found.retain(|found| {
                found.has_extension(&[PCD]) == follows_pcd || found.has_extension(&[PCD])
            });
        }
        let mut other_pyrometers: BTreeSet<_> = found
            .iter()
            .filter(|found| found.names_layer())
            .map(Found::pyrometer)
            .collect();
        if !other_pyrometers.is_empty() {
            let pyrometer = *self
                .pyrometer
                .get_or_insert_with(|| other_pyrometers.iter().flatten().min().copied());
            other_pyrometers.remove(&pyrometer);
        }
        let pyrometer = self.pyrometer.flatten();

        let mut layers = Vec::new();
        for found in found {
            let name = &found.file.name;
            if found.pyrometer() != pyrometer
                && found.pyrometer().is_some()
                && self.pyrometer.is_some()
            {
                continue;
            } else if !found.names_layer() {
                problems.push(problem(
                    name,
                    "it is not followed, since its name gives no layer, as 0.27.pcd or layer9.csv do",
                ));
            } else if found.pyrometer() != pyrometer {
                problems.push(problem(
                    name,
                    "it is not followed, since it lies outside the pyrometer's folder",
                ));
            } else if Some(found.has_extension(&[PCD])) != self.follows_pcd {
                problems.push(problem(
                    name,
                    "it is not followed, since this build's layers come as tables",
                ));
            } else {
                layers.push(found);
            }
        }
        Ok(Listing {
            layers,
            problems,
            pyrometer,
            other_pyrometers,
        })
    }

    /// The files that may hold readings. What cannot be read is added to `problems`.
    fn walk(&self, plate: &Plate, problems: &mut Vec<NewStreamProblem>) -> io::Result<Vec<Found>> {
        let parts: Vec<&str> = plate.parts.iter().map(|part| part.part.as_str()).collect();
        let is_wanted = |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || !is_clutter(&entry.file_name().to_string_lossy())
        };
        let mut found = Vec::new();
        for entry in walkdir::WalkDir::new(&self.path)
            .follow_links(true)
            .into_iter()
            .filter_entry(is_wanted)
        {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) if error.depth() == 0 => return Err(error.into()),
                Err(error) => {
                    let name = self.name_of(error.path().unwrap_or(&self.path));
                    let reason = error
                        .io_error()
                        .map_or_else(|| "it links to itself".into(), ToString::to_string);
                    problems.push(problem(&name, format!("it cannot be read: {reason}")));
                    continue;
                }
            };
            let name = self.name_of(entry.path());
            if !entry.file_type().is_file() || entry.path() == self.parameters {
                continue;
            }
            let may_hold_readings = [&[PCD][..], &TABLES, &PARQUET]
                .iter()
                .any(|kinds| has_extension(&name, kinds));
            if !may_hold_readings {
                problems.extend(unknown_type(&name, &parts));
                continue;
            }
            // A file that has just gone is missed by whoever was following it.
            if let Ok(metadata) = entry.metadata() {
                let owner = layout::owner(&name, &parts);
                let file = DiskFile {
                    name,
                    path: entry.into_path(),
                    stamp: metadata.into(),
                    changed: Instant::now(),
                };
                found.push(Found { file, owner });
            }
        }
        Ok(found)
    }

    fn name_of(&self, path: &Path) -> String {
        format!(
            "{}/{}",
            self.top,
            path.strip_prefix(&self.path).unwrap_or(path).display()
        )
    }
}

impl Listing {
    pub fn is_empty(&self) -> bool {
        self.layers.is_empty()
    }

    /// Says so if there are layer files, but none of the chosen pyrometer.
    pub fn other_pyrometers(&self) -> Option<String> {
        let wanted = self
            .pyrometer
            .filter(|_| self.is_empty() && !self.other_pyrometers.is_empty())?;
        let others: Vec<String> = self
            .other_pyrometers
            .iter()
            .flatten()
            .map(u32::to_string)
            .collect();
        Some(if others.is_empty() {
            "the layer files lie in no pyrometer's folder; leave out --pyrometer".into()
        } else {
            format!(
                "pyrometer {wanted} has no files, but pyrometer {} has",
                others.join(" and ")
            )
        })
    }

    pub fn heights_mm(&self) -> Vec<f64> {
        self.layers
            .iter()
            .filter_map(|found| found.owner.height_mm)
            .collect()
    }

    /// Gives each file its part and layer. Of two files for one layer, one that is `followed` already stays so.
    pub fn place(
        self,
        plate: &Plate,
        followed: &BTreeSet<&Path>,
    ) -> (BTreeMap<LayerKey, DiskFile>, Vec<NewStreamProblem>) {
        let Self {
            mut layers,
            mut problems,
            ..
        } = self;
        let rank = |found: &Found| {
            (
                !followed.contains(found.file.path.as_path()),
                found.file.name.len(),
                found.file.name.clone(),
            )
        };
        layers.sort_by_cached_key(rank);
        let has_part_folders = layers.iter().any(|found| {
            found
                .owner
                .part
                .as_ref()
                .is_some_and(|part| plate.parameters(part).is_ok())
        });
        let mut files = BTreeMap::<LayerKey, DiskFile>::new();
        for Found { file, owner } in layers {
            let key = plate
                .place(owner.part.as_deref())
                .and_then(|(part, thickness_mm)| {
                    Ok(LayerKey {
                        part,
                        layer: owner.layer(thickness_mm)?,
                    })
                });
            // A folder's files would all have the same problem, so it is the folder that is reported.
            let folder = file.name.rsplit_once('/').map_or("", |(folder, _)| folder);
            match key {
                _ if has_part_folders && owner.part.is_none() => {
                    problems.push(problem(
                        folder,
                        "its layer files are not followed, since it is no listed part's folder",
                    ));
                }
                Err(error) => problems.push(problem(
                    folder,
                    format!("it is not followed, since {}", error.detail),
                )),
                Ok(key) => match files.get(&key) {
                    Some(other) => {
                        let detail = format!(
                            "it is not followed, since {} is the same layer; if that is wrong, give thickness_mm in the parameter table",
                            other.name
                        );
                        problems.push(problem(&file.name, detail));
                    }
                    None => drop(files.insert(key, file)),
                },
            }
        }
        (files, problems)
    }
}
