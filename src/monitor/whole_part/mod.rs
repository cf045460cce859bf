//! A part across all its layers: its views and regions, the acceptance rule, and CT pore lists.
//!
//! Regions are not stored. They are found anew from the stored cells, so they always follow the latest
//! layers and the present rule.

pub mod acceptance;
mod binning;
pub mod pores;
pub mod regions;
pub mod views;

pub(crate) use self::binning::set_cell_size;
use super::compute;
use crate::emission::Plate;
use crate::emission::cells::LayerCells;
use crate::emission::parts::DEFAULT_THICKNESS_MM;
use crate::error::{Code, Error, Result};
use crate::formats::part_name;
use crate::learn::ModelKind;
use crate::limits;
use crate::store::datasets::Dataset;
use crate::store::emission::cells::{self, LayerSelection};
use crate::store::{Store, emission, processes};
use crate::volume::acceptance::AcceptanceRule;
use crate::volume::{Grid, PartVolume};

/// An emission dataset, with all that is needed to read its parts whole.
pub struct BuildReader<'a> {
    store: &'a Store,
    dataset: Dataset,
    plate: Plate,
    rule: AcceptanceRule,
}

/// Some layers of one part, whose cells all have the same size.
struct PartCells {
    cell_mm: f32,
    layers: Vec<LayerCells>,
}

impl<'a> BuildReader<'a> {
    /// Refuses a dataset of frames.
    pub async fn open(store: &'a Store, dataset: Dataset) -> Result<Self> {
        let dataset = dataset.require_kind(ModelKind::Emission)?;
        let process = processes::get(&store.db, &dataset.process).await?;
        Ok(Self {
            store,
            plate: emission::plate(&store.db, &dataset).await?,
            rule: process.settings.acceptance_rule(),
            dataset,
        })
    }

    /// The stored name of a part, which may be given in any spelling.
    fn find_part(&self, spelling: &str) -> Result<String> {
        let part = part_name(spelling);
        if self.plate.parameters(&part).is_err() {
            let dataset = &self.dataset.name;
            return Err(Code::NotFound.because(format!("the dataset {dataset} has no part {part}")));
        }
        Ok(part)
    }

    /// Reads the cells of a part's ended layers, or of one `layer`. If they are too many, they are
    /// made coarser.
    async fn cells(&self, part: &str, layer: Option<i32>) -> Result<PartCells> {
        let db = &self.store.db;
        let selection = LayerSelection {
            dataset: self.dataset.id,
            part,
            layer,
        };
        self.bin_missing_layers(selection).await?;

        // Cells whose readings were discarded keep their size, and a finer grid would have holes.
        let stored = cells::summarise(db, selection).await?;
        let finest_mm = self
            .dataset
            .cell_mm(&self.plate)
            .max(stored.largest_size_mm);

        // The number of cells falls with the square of their size.
        let share_of_limit = stored.count as f32 / limits::PART_CELLS as f32;
        let coarsening = share_of_limit.sqrt().ceil().max(1.0);
        let cell_mm = finest_mm * coarsening;

        let layers = cells::read(db, selection, cell_mm).await?;
        Ok(PartCells { cell_mm, layers })
    }

    /// Finds a part's regions. `part` must be its stored name.
    async fn volume(&self, part: &str) -> Result<PartVolume> {
        let thickness_mm = self.plate.parameters(part)?.thickness_mm;
        let PartCells { cell_mm, layers } = self.cells(part, None).await?;
        let grid = Grid {
            cell_mm,
            thickness_mm: thickness_mm.unwrap_or(DEFAULT_THICKNESS_MM) as f32,
        };
        let part = part.to_owned();
        let rule = self.rule.clone();
        compute(move || Ok(PartVolume::new(&part, grid, layers, &rule))).await
    }

    /// Like [`Self::volume`], for a part in any spelling that must have cells.
    async fn volume_with_cells(&self, spelling: &str) -> Result<PartVolume> {
        let volume = self.volume(&self.find_part(spelling)?).await?;
        if volume.layer_count() == 0 {
            return Err(no_cells(&format!(
                "part {} of {}",
                volume.part, self.dataset.name
            )));
        }
        Ok(volume)
    }
}

/// An empty list of regions would look like a sound part, so having no cells is an error.
fn no_cells(subject: &str) -> Error {
    Code::UnfitData.because(format!(
        "{subject} has no cells; they need an ended layer whose readings have positions"
    ))
}
