//! The time loop: printing the wall pass by pass, and sampling its top surface on the way.
//!
//! Metal is added by element activation: the cells just ahead of the beam become metal, at the
//! ambient temperature.

use super::field::{Surroundings, TemperatureField};
use super::layout::{Layout, mesh_wall};
use super::mesh::RowPosition;
use super::pool::TopView;
use super::source::Beam;
use super::wall::Wall;
use crate::error::{Code, Result};
use crate::formats::grid::Grid;
use crate::learn::Supervisor;
use crate::limits;

const M2_PER_MM2: f32 = 1e-6;

/// When each layer is printed, with what power, and when the surface is sampled.
pub struct PrintSchedule<'a> {
    /// When the beam starts to move, for each layer.
    pub layer_starts_s: &'a [f64],
    /// Sorted by layer, and then by time.
    pub samples: &'a [SampleTime],
    /// The share of its nominal power that the laser gives at a time.
    pub power_share: &'a (dyn Fn(f64) -> f64 + Sync),
}

/// A moment at which the top surface is wanted.
#[derive(Clone, Copy, Debug)]
pub struct SampleTime {
    /// Counted from 0.
    pub layer: usize,
    /// A time outside the layer's pass means the nearest end of that pass.
    pub time_s: f64,
}

/// Where the laser's energy has gone by the end of a build, for both halves of the wall.
#[derive(Clone, Copy, Debug)]
pub struct EnergyBalance {
    pub absorbed_j: f64,
    /// Still in the metal.
    pub stored_j: f64,
    /// Lost by convection and radiation.
    pub lost_j: f64,
}

impl EnergyBalance {
    /// The share of the absorbed energy that is neither stored nor lost. It should be close to 0.
    pub fn imbalance(&self) -> f64 {
        (self.absorbed_j - self.stored_j - self.lost_j) / self.absorbed_j
    }
}

impl Wall {
    /// Simulates a whole build, and calls `on_sample` for each of the schedule's samples in turn.
    pub fn print(
        &self,
        schedule: &PrintSchedule<'_>,
        supervisor: &dyn Supervisor,
        on_sample: &mut (dyn FnMut(TopView) + Send),
    ) -> Result<EnergyBalance> {
        let mut simulation = Simulation::new(self, schedule);
        simulation.check_size()?;

        // The loop runs on one of rayon's threads, from which a parallel step starts in a
        // microsecond.
        rayon::scope(|_| {
            let layers = schedule.layer_starts_s.len();
            for (layer, &start_s) in schedule.layer_starts_s.iter().enumerate() {
                supervisor.progress("solving", layer as u64, layers as u64)?;
                simulation.cool_until(start_s - self.dwell_s, supervisor)?;
                simulation.print_layer(layer, on_sample);
            }
            Ok(simulation.energy_balance())
        })
    }
}

/// A build in progress.
struct Simulation<'a> {
    wall: &'a Wall,
    schedule: &'a PrintSchedule<'a>,
    field: TemperatureField,
    layout: Layout,
    step_s: f64,
    now_s: f64,
    absorbed_j: f64,
    /// The samples that have not been taken yet.
    pending_samples: &'a [SampleTime],
}

impl<'a> Simulation<'a> {
    /// The bare substrate, at the moment when the laser is first switched on.
    fn new(wall: &'a Wall, schedule: &'a PrintSchedule<'a>) -> Self {
        let (mesh, layout) = mesh_wall(wall, schedule.layer_starts_s.len());
        let all_xs = 0..mesh.widths_mm.len();
        let all_columns = 0..mesh.columns;
        let surroundings = Surroundings {
            ambient_c: wall.ambient_c as f32,
            convection_w_mm2_k: wall.convection_w_m2_k as f32 * M2_PER_MM2,
            emissivity: wall.material.emissivity as f32,
        };
        let mut field =
            TemperatureField::new(mesh, wall.material.curves(wall.ambient_c), surroundings);
        field.activate(all_xs, 0..layout.substrate_rows_deep, all_columns);

        Self {
            wall,
            schedule,
            step_s: field.stable_step_s().into(),
            field,
            layout,
            now_s: schedule.layer_starts_s[0] - wall.dwell_s,
            absorbed_j: 0.0,
            pending_samples: schedule.samples,
        }
    }

    /// Refuses a build that would take too much memory or time.
    fn check_size(&self) -> Result<()> {
        let layers = self.schedule.layer_starts_s.len();
        let end_s = self.schedule.layer_starts_s[layers - 1] + self.wall.pass_s();
        let duration_s = end_s - self.now_s;
        let cells = self.layout.stored_cells(&self.field.mesh, layers);
        let updates = cells as f64 * duration_s / self.step_s;

        if cells > limits::SOLVER_CELLS || updates > limits::SOLVER_UPDATES {
            return Err(Code::TooLarge.because(format!(
                "{cells} cells over {duration_s:.0} s are too much to solve; raise cell_mm"
            )));
        }
        Ok(())
    }

    fn step(&mut self) {
        self.field.step(self.step_s as f32);
        self.now_s += self.step_s;
    }

    /// Takes as many steps with the laser off as fit before `time_s`.
    fn cool_until(&mut self, time_s: f64, supervisor: &dyn Supervisor) -> Result<()> {
        while self.now_s + self.step_s <= time_s {
            supervisor.keep_going()?;
            self.step();
        }
        Ok(())
    }

    /// Switches the laser on, lets it dwell, and moves it along the wall once.
    ///
    /// This begins at once, so a layer that is due before the last one has ended is delayed, and
    /// its samples with it.
    fn print_layer(&mut self, layer: usize, on_sample: &mut dyn FnMut(TopView)) {
        let wall = self.wall;
        let pass_s = wall.pass_s();
        let actual_start_s = self.now_s + wall.dwell_s;

        let rows = self.layout.layer_rows(layer);
        let columns = self.layout.wall_columns.clone();
        let cell_mm = f64::from(self.field.mesh.cell_length_mm);
        let beam = Beam::new(wall.source, &self.field, rows.end);
        let mut metal_end = 0;

        while self.now_s < actual_start_s + pass_s {
            // The beam is placed where it is in the middle of the step.
            let moved_s = (self.now_s + self.step_s / 2.0 - actual_start_s).clamp(0.0, pass_s);
            let beam_y_mm = columns.start as f64 * cell_mm + wall.speed_mm_s * moved_s;

            let beam_front = ((beam_y_mm + wall.source.front_mm) / cell_mm).ceil() as usize;
            let wanted_end = beam_front.min(columns.end);
            if wanted_end != metal_end {
                metal_end = wanted_end;
                let xs = 0..self.layout.wall_rows_across;
                self.field
                    .activate(xs, rows.clone(), columns.start..metal_end);
            }

            let power_share = (self.schedule.power_share)(self.now_s);
            let joules = wall.absorptivity * wall.power_w * power_share * self.step_s;
            self.absorbed_j += f64::from(beam.heat(&mut self.field, beam_y_mm, joules as f32));
            self.step();

            while let [sample, later @ ..] = self.pending_samples
                && self.is_due(sample, layer, self.now_s - actual_start_s)
            {
                self.pending_samples = later;
                on_sample(self.top_view(rows.end - 1, beam_y_mm));
            }
        }
    }

    /// Whether `sample` is to be taken once the beam has moved along `layer` for `elapsed_s`.
    fn is_due(&self, sample: &SampleTime, layer: usize, elapsed_s: f64) -> bool {
        let into_pass_s = sample.time_s - self.schedule.layer_starts_s[layer];
        sample.layer == layer && into_pass_s.min(self.wall.pass_s()) <= elapsed_s
    }

    /// The temperatures of the wall's rows at the height `z`.
    fn top_view(&self, z: usize, beam_y_mm: f64) -> TopView {
        let metal = self.field.metal(RowPosition { x: 0, z });
        let grid = Grid::from_fn(metal.len(), self.layout.wall_rows_across, |column, x| {
            self.field
                .temperature_c(RowPosition { x, z }, metal.start + column)
                .unwrap_or(self.wall.ambient_c as f32)
        });

        let mesh = &self.field.mesh;
        TopView {
            grid,
            cell_length_mm: mesh.cell_length_mm,
            cell_width_mm: mesh.widths_mm[0],
            beam_mm: beam_y_mm as f32 - metal.start as f32 * mesh.cell_length_mm,
        }
    }

    /// The field is one half of the wall, so its energies count twice.
    fn energy_balance(&self) -> EnergyBalance {
        EnergyBalance {
            absorbed_j: self.absorbed_j,
            stored_j: 2.0 * self.field.stored_j(),
            lost_j: 2.0 * self.field.lost_j(),
        }
    }
}
