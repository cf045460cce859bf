//! Converting uploaded files of readings to the packed format, and storing them as blobs.
//!
//! A blob holds one layer. A table may hold a whole build, so one file can give many blobs.

use rayon::prelude::*;

use crate::emission::readings::{self, Block, Header, PartAndLayer, packed, parquet};
use crate::emission::{Plate, layout};
use crate::error::{Error, Result};
use crate::formats::archive::{self, InputFile};
use crate::formats::table::ColumnNames;
use crate::formats::unreadable;
use crate::jobs::Attempt;
use crate::jobs::emission_report::EmissionImportReport;
use crate::jobs::import_overview::FileRole;
use crate::learn::Supervisor;
use crate::limits;
use crate::store::Hash;

/// A layer that is still in memory counts as this many files towards [`limits::FILES`].
const FILES_PER_OPEN_LAYER: usize = 100;

/// One layer of one uploaded file, stored as a blob.
pub struct PackedLayer {
    pub file_name: String,
    /// The part and the layer, as far as the file's columns or its path name them.
    pub owner: PartAndLayer,
    pub header: Header,
    pub blob: Hash,
}

/// What an uploaded file turned out to hold.
enum FileContents {
    Readings(Vec<PackedLayer>),
    /// A job folder also holds other tables, such as that of the parameters. The error says why
    /// this one cannot be read as readings.
    OtherTable(Error),
}

/// Packs `entries` in parallel, and warns of those without readings. Fails if none has any.
pub fn pack_all(
    attempt: &Attempt,
    entries: &[InputFile],
    plate: &Plate,
    report: &mut EmissionImportReport,
) -> Result<Vec<PackedLayer>> {
    let stage = attempt.parallel_stage("reading", entries.len());
    let part_names: Vec<&str> = plate.parts.iter().map(|part| part.part.as_str()).collect();
    let pack_one = |entry: &InputFile| {
        stage.start_item()?;
        let packer = FilePacker {
            attempt,
            entry,
            owner_from_path: layout::owner_in_path(&entry.name, &part_names),
        };
        // A file that is named after a layer must hold readings.
        let may_be_other_table = !packer.owner_from_path.names_layer();
        match packer.pack(&plate.columns) {
            Ok(layers) => Ok(FileContents::Readings(layers)),
            Err(error) if may_be_other_table && readings::is_other_table(&error) => {
                Ok(FileContents::OtherTable(error))
            }
            Err(error) => Err(error),
        }
    };
    let files: Vec<FileContents> = entries.par_iter().map(pack_one).collect::<Result<_>>()?;

    let mut all_layers = Vec::new();
    let mut last_table_error = None;
    for (entry, contents) in entries.iter().zip(files) {
        match contents {
            FileContents::Readings(layers) if layers.is_empty() => {
                report.skip_file(FileRole::unused(&entry.name, "it has no readings"));
            }
            FileContents::Readings(layers) => {
                if layers[0].header.cut_short {
                    report.cut_short.warn(&entry.name);
                }
                report.record_skipped_rows(&entry.name, layers[0].header.skipped_rows);
                all_layers.extend(layers);
            }
            FileContents::OtherTable(error) => {
                let reason = format!("it has no column of emission; {}", error.detail);
                report.skip_file(FileRole::unused(&entry.name, reason));
                last_table_error = Some(error);
            }
        }
    }

    if all_layers.is_empty() {
        // A skipped table was probably meant to hold the readings, so its error helps more.
        return Err(last_table_error.unwrap_or_else(no_readings));
    }
    Ok(all_layers)
}

fn no_readings() -> Error {
    let detail = "no file has readings: rows of 4 or 10 numbers, or a column named emission";
    unreadable(detail).in_field("readings")
}

/// Packs one uploaded file.
struct FilePacker<'a> {
    attempt: &'a Attempt,
    entry: &'a InputFile,
    owner_from_path: PartAndLayer,
}

/// The readings of one part in the layer that is being read.
struct OpenLayer {
    owner: PartAndLayer,
    packed_blocks: Vec<u8>,
}

impl FilePacker<'_> {
    /// Stores each layer of the file. The file's last layer comes first in the result, and only its
    /// header says whether the file was cut short, and how many of its rows were skipped.
    fn pack(&self, columns: &ColumnNames) -> Result<Vec<PackedLayer>> {
        let first_bytes = self.entry.start(packed::MAGIC.len())?;
        if first_bytes.starts_with(packed::MAGIC) {
            if columns.has_any(&readings::SCHEMA) {
                let detail = "it is packed, so the dataset's choice of columns cannot be applied";
                return Err(unreadable(detail).in_file(&self.entry.name));
            }
            return self.store_packed_file();
        }

        // To bound the memory, a layer is stored as soon as the next one begins.
        let mut open_layers: Vec<OpenLayer> = Vec::new();
        let mut earlier_layers = Vec::new();
        let mut add_block = |header: &Header, owner: &PartAndLayer, block: &Block| {
            self.attempt.keep_going()?;
            for ended in open_layers.extract_if(.., |open| !is_same_layer(&open.owner, owner)) {
                earlier_layers.push(self.store_layer(ended, header)?);
            }
            archive::check_count(earlier_layers.len() + FILES_PER_OPEN_LAYER * open_layers.len())?;

            let layer = find_or_open(&mut open_layers, owner);
            packed::append_blocks(block, &mut layer.packed_blocks)
        };

        let final_header = self.entry.stream(|reader| {
            if first_bytes.starts_with(parquet::MAGIC) {
                // A Parquet reader must seek, which an entry of an archive cannot.
                let mut file = tempfile::tempfile()?;
                std::io::copy(reader, &mut file).map_err(unreadable)?;
                parquet::read(file, columns, &mut add_block)
            } else {
                readings::read_text(reader, columns, &mut add_block)
            }
        })?;

        let mut layers = Vec::new();
        for last_layer in open_layers {
            layers.push(self.store_layer(last_layer, &final_header)?);
        }
        layers.extend(earlier_layers);
        Ok(layers)
    }

    /// Stores a file that the client has packed already, unless it has no readings.
    fn store_packed_file(&self) -> Result<Vec<PackedLayer>> {
        let file = self.entry.read(limits::RECORDING_BYTES)?;
        let (header, blocks) =
            packed::split_file(&file).map_err(|error| error.in_file(&self.entry.name))?;
        if blocks.is_empty() {
            return Ok(Vec::new());
        }
        let layer = self.store(file, &PartAndLayer::default(), &header)?;
        Ok(vec![layer])
    }

    fn store_layer(&self, layer: OpenLayer, header: &Header) -> Result<PackedLayer> {
        let file = packed::make_file(header, &layer.packed_blocks)?;
        self.store(file, &layer.owner, header)
    }

    fn store(
        &self,
        file: Vec<u8>,
        owner_from_columns: &PartAndLayer,
        header: &Header,
    ) -> Result<PackedLayer> {
        let blob = self.attempt.block_on(self.attempt.store.blobs.put(file))?;
        Ok(PackedLayer {
            file_name: self.entry.name.clone(),
            owner: owner_from_columns.or(&self.owner_from_path),
            header: *header,
            blob,
        })
    }
}

fn is_same_layer(a: &PartAndLayer, b: &PartAndLayer) -> bool {
    a.layer == b.layer && a.height_mm == b.height_mm
}

/// The layer of `owner` among `open_layers`. It is added if it is not there yet.
fn find_or_open<'a>(
    open_layers: &'a mut Vec<OpenLayer>,
    owner: &PartAndLayer,
) -> &'a mut OpenLayer {
    match open_layers.iter().position(|layer| layer.owner == *owner) {
        Some(index) => &mut open_layers[index],
        None => open_layers.push_mut(OpenLayer {
            owner: owner.clone(),
            packed_blocks: Vec::new(),
        }),
    }
}
