//! All that a dataset knows of its build, and how that makes sections of one of its files.

use serde::{Deserialize, Serialize};

use super::parts::{Part, PartParameters, USUAL_THICKNESS_MM};
use super::readings::{Block, ColumnNames, Header, packed};
use super::survey::{self, ScannerScale};
use super::{Cutting, LayerEnd, LayerSections, Pipeline, Rectangle, Tally};
use crate::error::{Code, Error, Result};

/// Stands for the part of a file that holds all parts.
pub const ALL_PARTS: &str = "*";
/// A message lists no more areas than this.
const LISTED_AREAS: usize = 32;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Plate {
    pub cutting: Cutting,
    /// The headings that were named for the columns of its files.
    #[serde(default)]
    #[schema(required)]
    pub columns: ColumnNames,
    pub measured_bits_per_mm: Option<f64>,
    /// In the order of their numbers.
    pub parts: Vec<Part>,
}

/// The way of one file's readings to its parts' sections.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Route {
    /// `None` for readings without positions.
    pub scale: Option<ScannerScale>,
    pub parts: Vec<String>,
    pub pipeline: Pipeline,
}

/// A whole file, cut.
pub struct Cut {
    pub scale: Option<ScannerScale>,
    pub tally: Tally,
    pub layers: Vec<LayerSections>,
}

impl Plate {
    /// The route of a file of `part`, unless its scale has to be measured first.
    pub fn route(&self, part: &str, header: &Header) -> Result<Option<Route>> {
        let parts = self.parts_in(part)?;
        let has_regions = !self.cutting.keep.is_empty() || !self.cutting.exclude.is_empty();
        if header.lacks_positions && parts.len() > 1 {
            let advice = "the readings have no positions and name no part, but several parts are listed; \
                          add a column part, or give each part a folder";
            return Err(Code::UnfitData.because(advice));
        }
        if header.lacks_positions && has_regions {
            return Err(Code::UnfitData.because("keep and exclude need readings with positions"));
        }
        let footprints = match parts[..] {
            [_] => Some(Vec::new()),
            _ => parts.iter().map(|part| part.parameters.footprint).collect(),
        };
        let footprints = footprints.ok_or_else(|| centres_needed(&[]))?;
        if self.lacks_scale(header) {
            return Ok(None);
        }
        let scale = self.scale(header);
        Ok(Some(Route {
            scale,
            parts: parts.iter().map(|part| part.part.clone()).collect(),
            pipeline: Pipeline::new(
                &self.cutting,
                scale.map(|scale| scale.bits_per_mm),
                footprints,
            ),
        }))
    }

    pub fn parameters(&self, part: &str) -> Result<&PartParameters> {
        let found = self.parts.iter().find(|known| known.part == part);
        found
            .map(|part| &part.parameters)
            .ok_or_else(|| no_parameters(part))
    }

    /// The part of a file whose path or columns name `part`, and that part's layer thickness in mm.
    pub fn place(&self, part: Option<&str>) -> Result<(String, f64)> {
        let parts = self.parts_in(part.unwrap_or(ALL_PARTS))?;
        let name = if let [only] = parts[..] {
            &only.part
        } else {
            ALL_PARTS
        };
        Ok((
            name.into(),
            parts[0]
                .parameters
                .thickness_mm
                .unwrap_or(USUAL_THICKNESS_MM),
        ))
    }

    /// Gives parts without a layer thickness that of the others, or the one that the files' heights suggest.
    pub fn learn_thickness(&mut self, heights_mm: &[f64]) {
        let known = self
            .parts
            .iter()
            .find_map(|part| part.parameters.thickness_mm);
        let found = known
            .or_else(|| (!heights_mm.is_empty()).then(|| super::layout::thickness_mm(heights_mm)));
        self.parts
            .iter_mut()
            .for_each(|part| part.parameters.thickness_mm = part.parameters.thickness_mm.or(found));
    }

    fn scale(&self, header: &Header) -> Option<ScannerScale> {
        survey::scale(header, &self.cutting, self.measured_bits_per_mm)
            .filter(|_| !header.lacks_positions)
    }

    pub fn lacks_scale(&self, header: &Header) -> bool {
        !header.lacks_positions && self.scale(header).is_none()
    }

    /// Measures the scale from the first `frames` of a file of `part`, if they are enough.
    pub fn measure_scale(&mut self, part: &str, frames: &[u8], ended: bool) -> Result<()> {
        let speed_mm_s = self.parts_in(part)?[0].parameters.speed_mm_s;
        self.measured_bits_per_mm =
            survey::measure_scale(frames, ended, &self.cutting, speed_mm_s)?;
        Ok(())
    }

    /// The separate areas that a whole packed file shows. None are found without a scale.
    pub fn melted_areas(&self, file: &[u8]) -> Result<Vec<Rectangle>> {
        let (header, frames) = packed::open(file)?;
        match self.scale(&header) {
            Some(scale) => survey::islands(frames, &self.cutting, scale.bits_per_mm),
            None => Ok(Vec::new()),
        }
    }

    /// Cuts a whole packed file.
    pub fn cut(&self, part: &str, layer: i32, file: &[u8]) -> Result<Cut> {
        let (header, frames) = packed::open(file)?;
        if frames.is_empty() {
            return Ok(Cut {
                scale: None,
                tally: Tally::default(),
                layers: self.empty_layers(part, layer)?,
            });
        }
        let lacks_centres = self
            .parts
            .iter()
            .any(|part| part.parameters.footprint.is_none());
        if self.parts_in(part)?.len() > 1 && lacks_centres && !header.lacks_positions {
            return Err(centres_needed(&self.melted_areas(file)?));
        }
        let mut route = self.route(part, &header)?.ok_or_else(unsurveyed)?;
        let mut layers = route.push(layer, frames, true)?;
        self.check_sample_rate(&route)?;
        // A part that is missing from a file of several has reached its top.
        if layers.iter().any(|layer| !layer.sections.is_empty()) {
            layers.retain(|layer| !layer.sections.is_empty());
        }
        Ok(Cut {
            scale: route.scale,
            tally: route.pipeline.tally(),
            layers,
        })
    }

    /// Refuses a sample rate at which the scanner of an ended file would have crawled.
    pub fn check_sample_rate(&self, route: &Route) -> Result<()> {
        /// Pauses slow the mean down too, but not to this share of the scan speed.
        const CRAWLING_SHARE: f64 = 0.1;

        let own_parts = self
            .parts
            .iter()
            .filter(|part| route.parts.contains(&part.part));
        let scan_speed_mm_s = own_parts
            .map(|part| part.parameters.speed_mm_s)
            .fold(f64::INFINITY, f64::min);
        match route.pipeline.uncleaned_speed_mm_s() {
            Some(speed_mm_s) if speed_mm_s < CRAWLING_SHARE * scan_speed_mm_s => {
                Err(Code::UnfitData.because(format!(
                    "at {} Hz, the positions move at {speed_mm_s:.0} mm/s, but the scan speed is \
                     {scan_speed_mm_s} mm/s; give the real --sample-rate-hz",
                    self.cutting.sample_rate_hz
                )))
            }
            _ => Ok(()),
        }
    }

    /// The ended layers of a file of `part` that has no readings.
    pub fn empty_layers(&self, part: &str, layer: i32) -> Result<Vec<LayerSections>> {
        let end = Some(LayerEnd {
            remainder: 0.0,
            longest_unlit: 0.0,
        });
        let empty = |part: &Part| LayerSections {
            end,
            ..LayerSections::new(&part.part, layer)
        };
        Ok(self.parts_in(part)?.into_iter().map(empty).collect())
    }

    /// The parts that a file of `part` holds.
    pub fn parts_in(&self, part: &str) -> Result<Vec<&Part>> {
        let parts: Vec<&Part> = self
            .parts
            .iter()
            .filter(|known| part == ALL_PARTS || known.part == part)
            .collect();
        if parts.is_empty() {
            Err(no_parameters(part))
        } else {
            Ok(parts)
        }
    }
}

impl Route {
    /// The sections of `layer` that `frames` complete, for each of the route's parts.
    pub fn push(&mut self, layer: i32, frames: &[u8], ended: bool) -> Result<Vec<LayerSections>> {
        let mut layers: Vec<_> = self
            .parts
            .iter()
            .map(|part| LayerSections::new(part, layer))
            .collect();
        let mut cut = |block: Block, ended: bool| {
            if !self.pipeline.can_take(&block) {
                return Err(packed::damaged());
            }
            for (part, section) in self.pipeline.push(&block, ended) {
                layers[part].sections.push(section);
            }
            Ok(())
        };
        for block in packed::blocks(frames) {
            cut(block?, false)?;
        }
        if ended {
            cut(Block::default(), true)?;
            for (part, layer) in layers.iter_mut().enumerate() {
                layer.end = Some(self.pipeline.layer_end(part));
            }
        }
        Ok(layers)
    }
}

fn no_parameters(part: &str) -> Error {
    let detail = if part == ALL_PARTS {
        "no part has parameters".into()
    } else {
        format!("part {part} has no parameters")
    };
    Code::UnfitData.because(detail).in_field("part")
}

/// A machine may scan its parts in any order, so only their places can tell them apart.
fn centres_needed(areas: &[Rectangle]) -> Error {
    let mut detail =
        "this file holds several parts; give each one's centre as x_mm and y_mm in the parameter table"
            .to_owned();
    if !areas.is_empty() {
        let centre = |area: &Rectangle| {
            let x_mm = f32::midpoint(area.left_mm, area.right_mm);
            let y_mm = f32::midpoint(area.bottom_mm, area.top_mm);
            format!("({x_mm:.1}, {y_mm:.1})")
        };
        let centres: Vec<String> = areas.iter().take(LISTED_AREAS).map(centre).collect();
        detail += &format!(
            ". It shows {} separate areas, at {}",
            areas.len(),
            centres.join(", ")
        );
    }
    Code::UnfitData.because(detail)
}

pub fn unsurveyed() -> Error {
    Code::UnfitData
        .because("no scanned line was found from which to measure the scale; give bits_per_mm")
}
