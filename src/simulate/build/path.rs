//! The scanner's path, as one point for each reading.
//!
//! The scanner runs into and out of every line at full speed with the beam off, and turns outside
//! the part, which is known as skywriting. The lengths are those of a real turnaround.

use super::geometry::{Point, closed_polygon, direction};

pub const READINGS_PER_SECOND: f32 = 1e5;
/// The run at full speed before a line, and again after it.
const RUN_IN_READINGS: usize = 20;
/// The shortest turn between two lines. A jump adds the time that its distance takes.
const TURN_READINGS: usize = 70;
/// The top speed of a jump.
const JUMP_SPEED_MM_S: f32 = 3000.0;
/// A cubic from rest to rest peaks at this multiple of its mean speed.
const PEAK_TO_MEAN_SPEED: f32 = 1.5;

/// The scanner's true state during one reading.
#[derive(Clone, Copy)]
pub struct ScanPoint {
    pub at: Point,
    pub beam_on: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Beam {
    On,
    Off,
}

/// A path that is being extended.
pub struct ScanPath {
    points: Vec<ScanPoint>,
    /// The scanner's state at the path's end. The velocity is in mm per reading.
    at: Point,
    velocity: Point,
}

impl ScanPath {
    /// A path on which the scanner stands still with the beam off.
    pub fn parked(at: Point, readings: usize) -> Self {
        Self {
            points: vec![ScanPoint { at, beam_on: false }; readings],
            at,
            velocity: Point::zeros(),
        }
    }

    /// Fills a convex `outline` with hatch lines, back and forth at `angle_deg`, and then traces
    /// its contour.
    pub fn melt(&mut self, outline: &[Point], angle_deg: f32, hatch_mm: f32, speed_mm_s: f32) {
        let along = direction(angle_deg);
        let across = direction(angle_deg + 90.0);
        let mm_per_reading = speed_mm_s / READINGS_PER_SECOND;
        let contour = closed_polygon(outline);

        let corner_offsets = || outline.iter().map(|corner| corner.dot(&across));
        let min_offset = corner_offsets().fold(f32::MAX, f32::min);
        let max_offset = corner_offsets().fold(f32::MIN, f32::max);
        let lines = ((max_offset - min_offset) / hatch_mm) as usize;

        for line in 0..lines {
            let offset = min_offset + (line as f32 + 0.5) * hatch_mm;
            let mut ends = crossings(&contour, across, offset);
            ends.sort_by(|a, b| {
                let forward = a.dot(&along).total_cmp(&b.dot(&along));
                if line % 2 == 0 {
                    forward
                } else {
                    forward.reverse()
                }
            });
            if let [first, .., last] = ends[..]
                && (last - first).norm() > hatch_mm
            {
                self.melt_polyline(&[first, last], mm_per_reading);
            }
        }
        self.melt_polyline(&contour, mm_per_reading);
    }

    /// Removes and returns the points so far. The scanner goes on from where it is.
    pub fn take_points(&mut self) -> Vec<ScanPoint> {
        std::mem::take(&mut self.points)
    }

    /// Approaches the first of `corners`, follows them with the beam on, and runs out.
    fn melt_polyline(&mut self, corners: &[Point], mm_per_reading: f32) {
        let entry_velocity = (corners[1] - corners[0]).normalize() * mm_per_reading;
        let run_in_start = corners[0] - entry_velocity * RUN_IN_READINGS as f32;
        self.curve_to(run_in_start, entry_velocity);
        self.go_straight(RUN_IN_READINGS, Beam::Off);

        for corner in &corners[1..] {
            let to_corner = corner - self.at;
            let readings = (to_corner.norm() / mm_per_reading).round() as usize;
            self.velocity = to_corner.normalize() * mm_per_reading;
            self.go_straight(readings, Beam::On);
        }
        self.go_straight(RUN_IN_READINGS, Beam::Off);
    }

    /// Goes on at the present velocity.
    fn go_straight(&mut self, readings: usize, beam: Beam) {
        let Self { at, velocity, .. } = *self;
        self.points.extend((1..=readings).map(|reading| ScanPoint {
            at: at + velocity * reading as f32,
            beam_on: beam == Beam::On,
        }));
        self.at += velocity * readings as f32;
    }

    /// Turns or jumps with the beam off, along the cubic Hermite spline that leaves at the present
    /// velocity and arrives at `to` with `velocity`.
    fn curve_to(&mut self, to: Point, velocity: Point) {
        let from = self.at;
        let jump_s = PEAK_TO_MEAN_SPEED * (to - from).norm() / JUMP_SPEED_MM_S;
        let readings = TURN_READINGS + (jump_s * READINGS_PER_SECOND) as usize;
        let start_tangent = self.velocity * readings as f32;
        let end_tangent = velocity * readings as f32;

        self.points.extend((1..=readings).map(|reading| {
            let t = reading as f32 / readings as f32;
            let travelled = (to - from) * (t * t * (3.0 - 2.0 * t));
            let leaving = start_tangent * (t * (1.0 - t).powi(2));
            let arriving = end_tangent * (t * t * (1.0 - t));
            ScanPoint {
                at: from + travelled + leaving - arriving,
                beam_on: false,
            }
        }));
        self.at = to;
        self.velocity = velocity;
    }
}

/// The points at which the edges of `contour` cross the line of all p with p · `normal` = `offset`.
fn crossings(contour: &[Point], normal: Point, offset: f32) -> Vec<Point> {
    let mut crossings = Vec::new();
    for [start, end] in contour.array_windows() {
        let edge = end - start;
        let share = (offset - start.dot(&normal)) / edge.dot(&normal);
        if (0.0..=1.0).contains(&share) {
            crossings.push(start + edge * share);
        }
    }
    crossings
}
