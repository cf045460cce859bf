//! All that a dataset knows of its build, and how that makes sections of one of its files.

use serde::{Deserialize, Serialize};

use super::parts::{Part, USUAL_THICKNESS_MM};
use super::readings::{Block, Header, packed};
use super::survey::{self, Scale};
use super::{Cutting, LayerSections, Pipeline, Section, Tally};
use crate::error::{Code, Result};
use crate::formats::unreadable;

/// Stands for the part of a file that holds all parts.
pub const ALL_PARTS: &str = "*";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Plate {
    pub cutting: Cutting,
    pub measured_bits_per_mm: Option<f64>,
    /// In the order of their numbers.
    pub parts: Vec<Part>,
}

/// The way of one file's readings to its parts' sections.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Route {
    pub scale: Scale,
    pub parts: Vec<String>,
    pub pipeline: Pipeline,
}

/// A whole file, cut.
pub struct Cut {
    pub scale: Scale,
    pub tally: Tally,
    pub layers: Vec<LayerSections>,
}

impl Plate {
    /// The route of a file of `part`, unless something has to be surveyed first.
    pub fn route(&self, part: &str, header: &Header) -> Result<Option<Route>> {
        let parts = self.parts_in(part)?;
        let footprints = if parts.len() == 1 {
            Some(Vec::new())
        } else {
            parts.iter().map(|part| part.parameters.footprint).collect()
        };
        Ok(survey::scale(header, &self.cutting, self.measured_bits_per_mm).zip(footprints).map(
            |(scale, footprints)| Route {
                scale,
                parts: parts.iter().map(|part| part.part.clone()).collect(),
                pipeline: Pipeline::new(&self.cutting, scale.bits_per_mm, footprints),
            },
        ))
    }

    /// The part of a file whose path or columns name `part`, and that part's layer thickness in mm.
    pub fn place(&self, part: Option<&str>) -> Result<(String, f64)> {
        let parts = self.parts_in(part.unwrap_or(ALL_PARTS))?;
        let name = if let [only] = parts[..] { &only.part } else { ALL_PARTS };
        Ok((name.into(), parts[0].parameters.thickness_mm.unwrap_or(USUAL_THICKNESS_MM)))
    }

    /// Gives parts without a layer thickness that of the others, or the one that the files' heights suggest.
    pub fn learn_thickness(&mut self, heights_mm: &[f64]) {
        let known = self.parts.iter().find_map(|part| part.parameters.thickness_mm);
        let found =
            known.or_else(|| (!heights_mm.is_empty()).then(|| super::layout::thickness_mm(heights_mm)));
        self.parts
            .iter_mut()
            .for_each(|part| part.parameters.thickness_mm = part.parameters.thickness_mm.or(found));
    }

    /// Whether only a whole file can show where the parts stand.
    pub fn lacks_footprints(&self, part: &str) -> bool {
        part == ALL_PARTS
            && self.parts.len() > 1
            && self.parts.iter().any(|part| part.parameters.footprint.is_none())
    }

    /// Measures from a file's `frames` what its route lacks, as far as they allow.
    pub fn survey(&mut self, part: &str, header: &Header, frames: &[u8], ended: bool) -> Result<()> {
        if survey::scale(header, &self.cutting, self.measured_bits_per_mm).is_none() {
            self.measured_bits_per_mm = survey::measure_scale(
                frames,
                ended,
                &self.cutting,
                self.parts_in(part)?[0].parameters.speed_mm_s,
            )?;
        }
        let Some(scale) = survey::scale(header, &self.cutting, self.measured_bits_per_mm)
            .filter(|_| ended && self.lacks_footprints(part))
        else {
            return Ok(());
        };
        match survey::islands(frames, &self.cutting, scale.bits_per_mm)? {
            islands if islands.len() == self.parts.len() => self
                .parts
                .iter_mut()
                .zip(islands)
                .for_each(|(part, island)| part.parameters.footprint = Some(island)),
            islands if islands.is_empty() => {}
            islands => {
                let (found, listed) = (islands.len(), self.parts.len());
                return Err(unreadable(format!(
                    "this file shows {found} separate areas, but {listed} parts are listed; give each part's centre as x_mm and y_mm"
                )));
            }
        }
        Ok(())
    }

    /// Cuts a whole packed file.
    pub fn cut(&self, part: &str, layer: i32, file: &[u8]) -> Result<Cut> {
        let (header, frames) = packed::open(file)?;
        let mut route = self.route(part, &header)?.ok_or_else(unsurveyed)?;
        let sections = route.push(frames, true)?;
        let layers =
            sections.into_iter().map(|(part, sections)| LayerSections { part, layer, sections }).collect();
        Ok(Cut { scale: route.scale, tally: route.pipeline.tally(), layers })
    }

    fn parts_in(&self, part: &str) -> Result<Vec<&Part>> {
        let parts: Vec<&Part> =
            self.parts.iter().filter(|known| part == ALL_PARTS || known.part == part).collect();
        if parts.is_empty() {
            return Err(Code::UnfitData
                .because(if part == ALL_PARTS {
                    "no part has parameters".into()
                } else {
                    format!("part {part} has no parameters")
                })
                .in_field("part"));
        }
        Ok(parts)
    }
}

impl Route {
    /// The sections that `frames` complete, for each part that has any.
    pub fn push(&mut self, frames: &[u8], ended: bool) -> Result<Vec<(String, Vec<Section>)>> {
        let mut sections = vec![Vec::new(); self.parts.len()];
        for (block, ends) in packed::blocks(frames)
            .map(|block| (block, false))
            .chain(ended.then(|| (Ok(Block::default()), true)))
        {
            self.pipeline
                .push(&block?, ends)
                .into_iter()
                .for_each(|(part, section)| sections[part].push(section));
        }
        Ok(self.parts.iter().cloned().zip(sections).filter(|(_, sections)| !sections.is_empty()).collect())
    }
}

pub fn unsurveyed() -> crate::error::Error {
    Code::UnfitData.because(
        "no scanned line was found from which to measure the scale or the parts' places; give bits_per_mm",
    )
}
