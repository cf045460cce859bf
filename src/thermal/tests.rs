//! Verification of the solver: against an exact solution, by mesh refinement, and by the balance
//! of energy. docs/thermal.md gives the results.

use std::f64::consts::TAU;

use super::field::{Surroundings, TemperatureField};
use super::mesh::{Mesh, RowPosition};
use super::source::{Beam, Goldak};
use super::*;
use crate::learn::Unsupervised;

const ISOTHERM_C: f32 = 1636.0;

// The problem with an exact solution: a spherical Gaussian source moves over a half-space.
const DIFFUSIVITY_MM2_S: f64 = 5.0;
const CAPACITY_J_MM3_K: f64 = 4e-3;
const SEMI_AXIS_MM: f64 = 1.5;
const POWER_W: f64 = 60.0;
const SPEED_MM_S: f64 = 8.0;
const START_MM: f64 = 5.0;
const DURATION_S: f64 = 0.5;

/// The exact rise in temperature at the end. Each instant's heat spreads as a Gaussian whose
/// variance grows by 2αt, and the surface mirrors it.
fn exact_rise(x: f64, y: f64, depth: f64) -> f64 {
    const INSTANTS: u32 = 2000;
    let rise_per_s = |instant: u32| {
        let age_s = DURATION_S * (f64::from(instant) + 0.5) / f64::from(INSTANTS);
        let variance = SEMI_AXIS_MM.powi(2) / 6.0 + 2.0 * DIFFUSIVITY_MM2_S * age_s;
        let ahead = y - START_MM - SPEED_MM_S * (DURATION_S - age_s);
        let squared_distance = x * x + ahead.powi(2) + depth * depth;
        let density = (-squared_distance / (2.0 * variance)).exp() / (TAU * variance).powf(1.5);
        2.0 * POWER_W / CAPACITY_J_MM3_K * density
    };
    (0..INSTANTS).map(rise_per_s).sum::<f64>() * DURATION_S / f64::from(INSTANTS)
}

fn cell_count(length_mm: f32, cell_mm: f32) -> usize {
    (length_mm / cell_mm).round() as usize
}

/// Solves the same problem numerically, in an insulated block of cubic cells.
fn solve_moving_source(cell_mm: f32) -> TemperatureField {
    let constant_properties = Material {
        density_kg_m3: 4000.0,
        conductivity_w_m_k: vec![[0.0, 20.0]],
        heat_capacity_j_kg_k: vec![[0.0, 1000.0]],
        latent_heat_j_kg: 0.0,
        stirring: 1.0,
        ..Material::default()
    };
    let insulated = Surroundings {
        ambient_c: 0.0,
        convection_w_mm2_k: 0.0,
        emissivity: 0.0,
    };
    let rows = cell_count(7.0, cell_mm);
    let columns = cell_count(16.0, cell_mm);
    let mesh = Mesh {
        widths_mm: vec![cell_mm; rows],
        heights_mm: vec![cell_mm; rows],
        cell_length_mm: cell_mm,
        columns,
    };
    let mut field = TemperatureField::new(mesh, constant_properties.curves(0.0), insulated);
    field.activate(0..rows, 0..rows, 0..columns);

    let sphere = Goldak {
        front_mm: SEMI_AXIS_MM,
        rear_mm: SEMI_AXIS_MM,
        half_width_mm: SEMI_AXIS_MM,
        depth_mm: SEMI_AXIS_MM,
    };
    let beam = Beam::new(sphere, &field, rows);
    let steps = (DURATION_S / f64::from(field.stable_step_s())).ceil();
    for step in 0..steps as u32 {
        let y_mm = START_MM + SPEED_MM_S * DURATION_S * (f64::from(step) + 0.5) / steps;
        beam.heat(&mut field, y_mm, (POWER_W * DURATION_S / steps) as f32);
        field.step((DURATION_S / steps) as f32);
    }
    field
}

/// The greatest error near the source, on the surface and in the plane of symmetry, as a share of
/// the exact peak.
fn error_against_exact(cell_mm: f32) -> f64 {
    let field = solve_moving_source(cell_mm);
    let top = field.mesh.heights_mm.len() - 1;
    let centre = |index: usize| (index as f64 + 0.5) * f64::from(cell_mm);

    let mut max_error: f64 = 0.0;
    let mut peak: f64 = 0.0;
    for offset in 0..cell_count(2.0, cell_mm) {
        for column in cell_count(4.0, cell_mm)..cell_count(12.0, cell_mm) {
            for (x, depth) in [(offset, 0), (0, offset)] {
                let row = RowPosition { x, z: top - depth };
                let solved = f64::from(field.temperature_c(row, column).unwrap());
                let exact = exact_rise(centre(x), centre(column), centre(depth));
                max_error = max_error.max((solved - exact).abs());
                peak = peak.max(exact);
            }
        }
    }
    max_error / peak
}

#[test]
fn a_moving_source_converges_on_the_exact_solution() {
    let coarse = error_against_exact(0.5);
    let middle = error_against_exact(0.25);
    let fine = error_against_exact(0.125);
    println!("errors: {coarse:.5} {middle:.5} {fine:.5}");

    assert!(middle < 0.02);
    assert!(middle < coarse / 3.0);
    assert!(fine < middle / 3.0);
}

fn short_wall(absorptivity: f64) -> Wall {
    Wall {
        length_mm: 9.0,
        substrate_width_mm: 12.0,
        absorptivity,
        ..Wall::default()
    }
}

fn unmeasured(layer: i32, time_s: f64) -> Observation {
    Observation {
        layer,
        time_s,
        peak_c: None,
    }
}

#[test]
fn a_growing_wall_keeps_its_energy_and_settles_as_the_mesh_is_refined() {
    let observations = [
        unmeasured(1, 0.0),
        unmeasured(2, 1.5),
        unmeasured(3, 3.0),
        unmeasured(3, 3.4),
    ];
    let last_pool = |cell_mm: f64| {
        let wall = Wall {
            cell_mm,
            ..short_wall(0.6)
        };
        let solution = solve(&wall, &observations, ISOTHERM_C, &Unsupervised).unwrap();
        assert!(solution.energy_imbalance.abs() < 1e-4, "{solution:?}");
        solution.pools[3]
    };

    let coarse = last_pool(0.45);
    let middle = last_pool(0.225);
    let fine = last_pool(0.15);
    println!("pools: {coarse:?} {middle:?} {fine:?}");

    assert!(fine.length_mm > 0.5);
    assert!((middle.peak_c - fine.peak_c).abs() < (coarse.peak_c - fine.peak_c).abs() / 2.0);
    assert!((coarse.peak_c / fine.peak_c - 1.0).abs() < 0.06);
    assert!((middle.length_mm / fine.length_mm - 1.0).abs() < 0.1);
}

#[test]
fn melting_takes_its_latent_heat() {
    let curves = Material::default().curves(25.0);
    let enthalpy_at = |celsius: f32| {
        (0..20_000_u16)
            .map(|i| f32::from(i) * 5e-4)
            .find(|&enthalpy| curves.rise.at(enthalpy) >= celsius - 25.0)
            .unwrap()
    };

    let melting = enthalpy_at(1655.0) - enthalpy_at(1605.0);
    // The density times the latent heat and 50 K of the mean heat capacity.
    let expected = 4420e-9 * (286_000.0 + 50.0 * 792.5);
    assert!((melting - expected).abs() < 2e-3);
}

#[test]
fn a_hot_block_cools_by_convection_and_radiation() {
    let mesh = Mesh {
        widths_mm: vec![1.0],
        heights_mm: vec![1.0],
        cell_length_mm: 1.0,
        columns: 2,
    };
    let surroundings = Surroundings {
        ambient_c: 25.0,
        convection_w_mm2_k: 1e-4,
        emissivity: 0.5,
    };
    let row = RowPosition { x: 0, z: 0 };
    let mut field = TemperatureField::new(mesh, Material::default().curves(25.0), surroundings);
    field.activate(0..1, 0..1, 0..2);
    field.add_heat(row, 0, [3.0; 2].into_iter());
    let kelvin = f64::from(field.temperature_c(row, 0).unwrap()) + 273.15;

    field.step(1e-3);

    let convection = 1e-4 * (kelvin - 298.15);
    let radiation = 0.5 * 5.670_374e-14 * (kelvin.powi(4) - 298.15_f64.powi(4));
    // Each of the two cells has four free faces.
    let watts = 8.0 * (convection + radiation);
    assert!((field.lost_j() / (watts * 1e-3) - 1.0).abs() < 1e-4);
}

#[test]
fn calibration_recovers_the_absorptivity() {
    let mut observations = [
        unmeasured(2, 10.0),
        unmeasured(2, 10.3),
        unmeasured(4, 14.0),
        unmeasured(4, 14.4),
    ];
    let truth = solve(&short_wall(0.5), &observations, ISOTHERM_C, &Unsupervised).unwrap();
    for (observation, pool) in observations.iter_mut().zip(&truth.pools) {
        observation.peak_c = Some(pool.peak_c);
    }

    let found = solve(&short_wall(0.35), &observations, ISOTHERM_C, &Unsupervised).unwrap();
    assert!((found.absorptivity - 0.5).abs() < 0.005, "{found:?}");
}
