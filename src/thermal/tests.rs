use super::field::{Field, Mesh, Surroundings};
use super::source::{Beam, Goldak};
use super::*;
use crate::learn::Unsupervised;

const DIFFUSIVITY: f64 = 5.0;
const CAPACITY_J_MM3_K: f64 = 4e-3;
const AXIS_MM: f64 = 1.5;
const WATTS: f64 = 60.0;
const SPEED: f64 = 8.0;
const START_MM: f64 = 5.0;
const SECONDS: f64 = 0.5;

/// The exact rise in a half-space under a moving Gaussian source: each instant's heat spreads as a
/// Gaussian whose variance grows by 2αt, and the surface mirrors it.
fn exact_rise([x, y, depth]: [f64; 3]) -> f64 {
    let instant = |i: u32| {
        let age = SECONDS * (f64::from(i) + 0.5) / 2000.0;
        let variance = AXIS_MM.powi(2) / 6.0 + 2.0 * DIFFUSIVITY * age;
        let distance = x * x + (y - START_MM - SPEED * (SECONDS - age)).powi(2) + depth * depth;
        2.0 * WATTS / CAPACITY_J_MM3_K * (-distance / (2.0 * variance)).exp()
            / (std::f64::consts::TAU * variance).powf(1.5)
    };
    (0..2000).map(instant).sum::<f64>() * SECONDS / 2000.0
}

/// The greatest error near the source, as a share of the exact peak.
fn error_against_exact(cell: f32) -> f64 {
    let plain = Material {
        density_kg_m3: 4000.0,
        conductivity_w_m_k: vec![[0.0, 20.0]],
        heat_capacity_j_kg_k: vec![[0.0, 1000.0]],
        latent_heat_j_kg: 0.0,
        stirring: 1.0,
        ..Material::default()
    };
    let count = |mm: f32| (mm / cell).round() as usize;
    let mesh = Mesh {
        widths: vec![cell; count(7.0)],
        length: cell,
        columns: count(16.0),
        heights: vec![cell; count(7.0)],
    };
    let (top, mut field) = (
        count(7.0),
        Field::new(
            mesh,
            plain.curves(0.0),
            Surroundings {
                ambient_c: 0.0,
                convection_w_mm2_k: 0.0,
                emissivity: 0.0,
            },
        ),
    );
    field.activate(0..top, 0..top, 0..count(16.0));
    let beam = Beam::new(
        Goldak {
            front_mm: AXIS_MM,
            rear_mm: AXIS_MM,
            half_width_mm: AXIS_MM,
            depth_mm: AXIS_MM,
        },
        &field,
        top,
    );
    let steps = (SECONDS / f64::from(field.step_s())).ceil();
    for step in 0..steps as u32 {
        beam.heat(
            &mut field,
            START_MM + SPEED * SECONDS * (f64::from(step) + 0.5) / steps,
            (WATTS * SECONDS / steps) as f32,
        );
        field.step((SECONDS / steps) as f32);
    }
    let cells = (0..count(2.0)).flat_map(|offset| {
        (count(4.0)..count(12.0)).flat_map(move |column| [(offset, 0, column), (0, offset, column)])
    });
    let pair = |(x, depth, column): (usize, usize, usize)| {
        let exact =
            exact_rise([x, column, depth].map(|index| (index as f64 + 0.5) * f64::from(cell)));
        (
            (f64::from(field.temperature(x, top - 1 - depth, column).unwrap()) - exact).abs(),
            exact,
        )
    };
    let (error, peak) = cells
        .map(pair)
        .fold((0.0, 0.0), |(error, peak), (own, exact)| {
            (own.max(error), exact.max(peak))
        });
    error / peak
}

#[test]
fn a_moving_source_converges_on_the_exact_solution() {
    let [coarse, middle, fine] = [0.5, 0.25, 0.125].map(error_against_exact);
    println!("errors: {coarse:.5} {middle:.5} {fine:.5}");
    assert!(
        middle < 0.02 && middle < coarse / 3.0 && fine < middle / 3.0,
        "{coarse}, {middle}, {fine}"
    );
}

fn short_wall(cell_mm: f64) -> Solution {
    let wall = Wall {
        length_mm: 9.0,
        substrate_width_mm: 12.0,
        absorptivity: 0.6,
        cell_mm,
        ..Wall::default()
    };
    let observations =
        [(1, 0.0), (2, 1.5), (3, 3.0), (3, 3.4)].map(|(layer, time_s)| Observation {
            layer,
            time_s,
            peak_c: None,
        });
    solve(&wall, &observations, 1636.0, &Unsupervised).unwrap()
}

#[test]
fn a_growing_wall_keeps_its_energy_and_settles_as_the_mesh_is_refined() {
    let [coarse, middle, fine] = [0.45, 0.225, 0.15].map(short_wall);
    assert!(
        [&coarse, &middle, &fine]
            .iter()
            .all(|solution| solution.energy_imbalance.abs() < 1e-4),
        "{coarse:?}"
    );
    let [coarse, middle, fine] = [coarse, middle, fine].map(|solution| solution.pools[3]);
    println!("pools: {coarse:?} {middle:?} {fine:?}");
    assert!(
        fine.length_mm > 0.5
            && (middle.peak_c - fine.peak_c).abs() < (coarse.peak_c - fine.peak_c).abs() / 2.0,
        "{coarse:?}, {middle:?}, {fine:?}"
    );
    assert!(
        (coarse.peak_c / fine.peak_c - 1.0).abs() < 0.06
            && (middle.length_mm / fine.length_mm - 1.0).abs() < 0.1
    );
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
    assert!(
        (enthalpy_at(1655.0) - enthalpy_at(1605.0) - 4420e-9 * (286_000.0 + 50.0 * 792.5)).abs()
            < 2e-3
    );
}

#[test]
fn a_hot_block_cools_by_convection_and_radiation() {
    let curves = Material::default().curves(25.0);
    let mesh = Mesh {
        widths: vec![1.0],
        length: 1.0,
        columns: 2,
        heights: vec![1.0],
    };
    let mut field = Field::new(
        mesh,
        curves,
        Surroundings {
            ambient_c: 25.0,
            convection_w_mm2_k: 1e-4,
            emissivity: 0.5,
        },
    );
    field.activate(0..1, 0..1, 0..2);
    field.add(0, 0, 0, [3.0; 2].into_iter());
    let kelvin = f64::from(field.temperature(0, 0, 0).unwrap()) + 273.15;
    field.step(1e-3);
    // Each of the two cells has four free faces.
    let watts = 8.0
        * (1e-4 * (kelvin - 298.15) + 0.5 * 5.670_374e-14 * (kelvin.powi(4) - 298.15_f64.powi(4)));
    assert!((field.energy().1 / (watts * 1e-3) - 1.0).abs() < 1e-4);
}

#[test]
fn calibration_recovers_the_absorptivity() {
    let wall = Wall {
        length_mm: 9.0,
        substrate_width_mm: 12.0,
        absorptivity: 0.5,
        ..Wall::default()
    };
    let mut observations =
        [(2, 10.0), (2, 10.3), (4, 14.0), (4, 14.4)].map(|(layer, time_s)| Observation {
            layer,
            time_s,
            peak_c: None,
        });
    let truth = solve(&wall, &observations, 1636.0, &Unsupervised).unwrap();
    observations
        .iter_mut()
        .zip(&truth.pools)
        .for_each(|(seen, pool)| seen.peak_c = Some(pool.peak_c));
    let found = solve(
        &Wall {
            absorptivity: 0.35,
            ..wall
        },
        &observations,
        1636.0,
        &Unsupervised,
    )
    .unwrap();
    assert!((found.absorptivity - 0.5).abs() < 0.005, "{found:?}");
}
