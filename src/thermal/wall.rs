//! Building the wall, pass by pass, and looking at its melt pool.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Material;
use super::field::{Field, Mesh, Surroundings};
use super::source::{Beam, Goldak};
use crate::error::{Code, Result, within};
use crate::formats::grid::Grid;
use crate::learn::Supervisor;
use crate::limits;

/// How far the substrate reaches past each end of the wall.
const MARGIN_MM: f64 = 6.0;

/// A single-track wall, with every pass in the same direction. The defaults are those of the public
/// Ti-6Al-4V wall, and assumptions where that has none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Wall {
    pub power_w: f64,
    pub speed_mm_s: f64,
    pub length_mm: f64,
    pub layer_mm: f64,
    pub thickness_mm: f64,
    pub substrate_width_mm: f64,
    pub substrate_depth_mm: f64,
    /// The share of the power that enters the metal. Calibration starts from it.
    pub absorptivity: f64,
    pub source: Goldak,
    /// How long the beam stands at the start of a pass before it moves.
    pub dwell_s: f64,
    pub ambient_c: f64,
    pub convection_w_m2_k: f64,
    /// The most that a cell of the wall measures along and across it. Cells are about 0.6 as high.
    pub cell_mm: f64,
    pub material: Material,
}

impl Default for Wall {
    fn default() -> Self {
        Self {
            power_w: 300.0,
            speed_mm_s: 12.7,
            length_mm: 50.0,
            layer_mm: 0.51,
            thickness_mm: 1.8,
            substrate_width_mm: 60.0,
            substrate_depth_mm: 5.0,
            absorptivity: 0.53,
            source: Goldak::default(),
            dwell_s: 0.15,
            ambient_c: 25.0,
            convection_w_m2_k: 60.0,
            cell_mm: 0.45,
            material: Material::default(),
        }
    }
}

/// What to print, and when to look.
pub struct Program<'a> {
    /// When the beam starts to move, for each layer.
    pub starts_s: &'a [f64],
    /// A layer, from 0, and a time; in order. A time outside the layer's pass means the nearest end of it.
    pub looks: &'a [(usize, f64)],
    /// The share of the power that the laser gives at a time.
    pub power: &'a (dyn Fn(f64) -> f64 + Sync),
}

/// The top of the wall in °C: a row for each cell outward from its middle, and a column for each along it.
pub struct TopView {
    pub grid: Grid,
    /// Along and across.
    pub cell_mm: (f32, f32),
    /// Where the beam is, from the first column's edge.
    pub beam_mm: f32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pool {
    pub peak_c: f64,
    /// 0 if nothing is molten.
    pub length_mm: f64,
    pub width_mm: f64,
}

impl TopView {
    pub fn pool(&self, isotherm_c: f32) -> Pool {
        // How far a line of cells lies above the isotherm, linearly between their centres.
        let extent = |line: &[f32]| {
            let between = |[a, b]: &[f32; 2]| {
                ((a.max(*b) - isotherm_c) / (a - b).abs().max(1e-6)).clamp(0.0, 1.0)
            };
            line.array_windows().map(between).sum::<f32>()
                + [line[0], line[line.len() - 1]]
                    .iter()
                    .filter(|&&end| end > isotherm_c)
                    .count() as f32
                    / 2.0
        };
        let across = |x: usize| extent(&Vec::from_iter(self.grid.rows().map(|row| row[x])));
        Pool {
            peak_c: self
                .grid
                .values
                .iter()
                .copied()
                .fold(f32::MIN, f32::max)
                .into(),
            length_mm: (extent(self.grid.row(0)) * self.cell_mm.0).into(),
            width_mm: (2.0 * (0..self.grid.width).map(across).fold(0.0, f32::max) * self.cell_mm.1)
                .into(),
        }
    }
}

/// The wall's place in the mesh.
struct Layout {
    across: usize,
    base: usize,
    per_layer: usize,
    columns: std::ops::Range<usize>,
}

impl Wall {
    pub fn check(&self) -> Result<()> {
        let Goldak {
            front_mm,
            rear_mm,
            half_width_mm,
            depth_mm,
        } = self.source;
        let bounds = [
            ("power_w", self.power_w, 1.0..=20_000.0),
            ("speed_mm_s", self.speed_mm_s, 0.5..=500.0),
            ("length_mm", self.length_mm, 2.0..=1000.0),
            ("layer_mm", self.layer_mm, 0.02..=5.0),
            ("thickness_mm", self.thickness_mm, 0.2..=30.0),
            (
                "substrate_width_mm",
                self.substrate_width_mm,
                self.thickness_mm..=2000.0,
            ),
            ("substrate_depth_mm", self.substrate_depth_mm, 0.5..=500.0),
            ("absorptivity", self.absorptivity, 0.01..=1.0),
            ("source.front_mm", front_mm, 0.05..=20.0),
            ("source.rear_mm", rear_mm, 0.05..=20.0),
            ("source.half_width_mm", half_width_mm, 0.05..=20.0),
            ("source.depth_mm", depth_mm, 0.05..=20.0),
            ("dwell_s", self.dwell_s, 0.0..=5.0),
            ("ambient_c", self.ambient_c, -50.0..=1200.0),
            ("convection_w_m2_k", self.convection_w_m2_k, 0.0..=5000.0),
            ("cell_mm", self.cell_mm, 0.05..=3.0),
        ];
        bounds
            .into_iter()
            .try_for_each(|(field, value, range)| within(field, value, range))?;
        self.material.check(self.ambient_c)
    }

    pub fn pass_s(&self) -> f64 {
        self.length_mm / self.speed_mm_s
    }

    /// Prints the wall, and shows `see` the top at each of the program's looks. Returns the joules
    /// absorbed, held at the end, and lost.
    pub fn print(
        &self,
        program: &Program<'_>,
        supervisor: &dyn Supervisor,
        see: &mut (dyn FnMut(TopView) + Send),
    ) -> Result<[f64; 3]> {
        let (mut field, layout) = self.substrate(program.starts_s.len());
        let (step_s, length) = (f64::from(field.step_s()), f64::from(field.mesh.length));
        let (first, last) = (
            program.starts_s[0] - self.dwell_s,
            program.starts_s[program.starts_s.len() - 1] + self.pass_s(),
        );
        let cells = field.mesh.columns
            * (field.mesh.widths.len() * layout.base
                + layout.across * layout.per_layer * program.starts_s.len());
        if cells > limits::SOLVER_CELLS
            || cells as f64 * (last - first) / step_s > limits::SOLVER_UPDATES
        {
            return Err(Code::TooLarge.because(format!(
                "{cells} cells over {:.0} s are too much to solve; raise cell_mm",
                last - first
            )));
        }

        let (mut now, mut absorbed, mut looks) = (first, 0.0, program.looks.iter().peekable());
        // Inside the pool, a step's threads start in a microsecond.
        rayon::scope(|_| {
            for (layer, &start) in program.starts_s.iter().enumerate() {
                supervisor.progress("solving", layer as u64, program.starts_s.len() as u64)?;
                while now + step_s <= start - self.dwell_s {
                    supervisor.keep_going()?;
                    field.step(step_s as f32);
                    now += step_s;
                }
                let top = layout.base + (layer + 1) * layout.per_layer;
                // A layer whose time comes before the last one has ended follows it at once.
                let (beam, begun, mut laid) =
                    (Beam::new(self.source, &field, top), now + self.dwell_s, 0);
                while now < begun + self.pass_s() {
                    let y_mm = layout.columns.start as f64 * length
                        + self.speed_mm_s * (now + step_s / 2.0 - begun).clamp(0.0, self.pass_s());
                    let front = layout
                        .columns
                        .end
                        .min(((y_mm + self.source.front_mm) / length).ceil() as usize);
                    if std::mem::replace(&mut laid, front) != front {
                        field.activate(
                            0..layout.across,
                            top - layout.per_layer..top,
                            layout.columns.start..front,
                        );
                    }
                    let joules = self.absorptivity * self.power_w * (program.power)(now) * step_s;
                    absorbed += f64::from(beam.heat(&mut field, y_mm, joules as f32));
                    field.step(step_s as f32);
                    now += step_s;
                    while looks
                        .next_if(|look| {
                            look.0 == layer && (look.1 - start).min(self.pass_s()) <= now - begun
                        })
                        .is_some()
                    {
                        see(self.look(&field, &layout, top - 1, y_mm));
                    }
                }
            }
            let (held, lost) = field.energy();
            Ok([absorbed, 2.0 * held, 2.0 * lost])
        })
    }

    /// Cells grow away from the wall, where little changes.
    fn substrate(&self, layers: usize) -> (Field, Layout) {
        let count = |size: f64, cell: f64| (size / cell - 1e-9).ceil() as usize;
        let (across, along, per_layer) = (
            count(self.thickness_mm / 2.0, self.cell_mm),
            count(self.length_mm, self.cell_mm),
            count(self.layer_mm, 0.6 * self.cell_mm),
        );
        let (width, length, height) = (
            self.thickness_mm / 2.0 / across as f64,
            self.length_mm / along as f64,
            self.layer_mm / per_layer as f64,
        );
        let graded = |first: f64, total: f64| {
            let sizes = (0..)
                .map(move |i| first * 1.5_f64.powi(i))
                .scan(0.0, move |end, size| {
                    (std::mem::replace(end, *end + size) < total - first)
                        .then_some(size.min(total - *end + size))
                });
            sizes.map(|size| size as f32).collect::<Vec<f32>>()
        };
        let below = graded(
            height.min(self.substrate_depth_mm / 2.0),
            self.substrate_depth_mm,
        );
        let (base, margin) = (below.len(), count(MARGIN_MM, length));
        let mesh = Mesh {
            widths: [
                vec![width as f32; across],
                graded(width, (self.substrate_width_mm - self.thickness_mm) / 2.0),
            ]
            .concat(),
            length: length as f32,
            columns: along + 2 * margin,
            heights: below
                .into_iter()
                .rev()
                .chain(vec![height as f32; per_layer * layers])
                .collect(),
        };
        let surroundings = Surroundings {
            ambient_c: self.ambient_c as f32,
            convection_w_mm2_k: self.convection_w_m2_k as f32 * 1e-6,
            emissivity: self.material.emissivity as f32,
        };
        let mut field = Field::new(
            mesh.clone(),
            self.material.curves(self.ambient_c),
            surroundings,
        );
        field.activate(0..mesh.widths.len(), 0..base, 0..mesh.columns);
        (
            field,
            Layout {
                across,
                base,
                per_layer,
                columns: margin..margin + along,
            },
        )
    }

    fn look(&self, field: &Field, layout: &Layout, z: usize, y_mm: f64) -> TopView {
        let (metal, length) = (field.metal(0, z), field.mesh.length);
        TopView {
            grid: Grid::from_fn(metal.len(), layout.across, |column, x| {
                field
                    .temperature(x, z, metal.start + column)
                    .unwrap_or(self.ambient_c as f32)
            }),
            cell_mm: (length, field.mesh.widths[0]),
            beam_mm: y_mm as f32 - metal.start as f32 * length,
        }
    }
}
