//! The scanner's path, one step for each reading.
//!
//! The scanner runs into and out of every line at full speed with the beam off, and turns outside
//! the part. The lengths are those of a real turnaround.

use super::{Point, direction};

pub const READINGS_PER_SECOND: f32 = 1e5;
/// Readings at full speed before and after a line, and for the turn itself.
const RUN_IN: usize = 20;
const TURN: usize = 70;
const JUMP_MM_S: f32 = 3000.0;

#[derive(Clone, Copy)]
pub struct Step {
    pub at: Point,
    pub beam_on: bool,
}

pub struct Path {
    steps: Vec<Step>,
    at: Point,
    /// In mm a reading.
    velocity: Point,
}

impl Path {
    pub fn parked(at: Point, readings: usize) -> Self {
        Self {
            steps: vec![Step { at, beam_on: false }; readings],
            at,
            velocity: Point::zeros(),
        }
    }

    /// Hatches a convex `outline` back and forth at `angle_deg`, and then traces it.
    pub fn melt(&mut self, outline: &[Point], angle_deg: f32, hatch_mm: f32, speed_mm_s: f32) {
        let (along, across, pace) = (
            direction(angle_deg),
            direction(angle_deg + 90.0),
            speed_mm_s / READINGS_PER_SECOND,
        );
        let closed = [outline, &outline[..1]].concat();
        let (low, high) = outline
            .iter()
            .map(|corner| corner.dot(&across))
            .fold((f32::MAX, f32::MIN), |(low, high), x| {
                (low.min(x), high.max(x))
            });
        for line in 0..((high - low) / hatch_mm) as usize {
            let offset = low + (line as f32 + 0.5) * hatch_mm;
            let crossing = |[a, b]: &[Point; 2]| {
                let share = (offset - a.dot(&across)) / (b - a).dot(&across);
                (0.0..=1.0).contains(&share).then(|| a + (b - a) * share)
            };
            let mut ends: Vec<Point> = closed.array_windows().filter_map(crossing).collect();
            ends.sort_by(|a, b| {
                if line % 2 == 0 {
                    a.dot(&along).total_cmp(&b.dot(&along))
                } else {
                    b.dot(&along).total_cmp(&a.dot(&along))
                }
            });
            if let [first, .., last] = ends[..]
                && (last - first).norm() > hatch_mm
            {
                self.mark(&[first, last], pace);
            }
        }
        self.mark(&closed, pace);
    }

    /// The steps so far, which leaves the scanner where it is.
    pub fn take(&mut self) -> Vec<Step> {
        std::mem::take(&mut self.steps)
    }

    fn mark(&mut self, corners: &[Point], pace: f32) {
        let velocity = (corners[1] - corners[0]).normalize() * pace;
        self.swing(corners[0] - velocity * RUN_IN as f32, velocity);
        self.cruise(RUN_IN, false);
        for corner in &corners[1..] {
            self.velocity = (corner - self.at).normalize() * pace;
            self.cruise(((corner - self.at).norm() / pace).round() as usize, true);
        }
        self.cruise(RUN_IN, false);
    }

    fn cruise(&mut self, readings: usize, beam_on: bool) {
        let (from, velocity) = (self.at, self.velocity);
        self.steps.extend((1..=readings).map(|reading| Step {
            at: from + velocity * reading as f32,
            beam_on,
        }));
        self.at += velocity * readings as f32;
    }

    /// A cubic that leaves at the present velocity and arrives at `velocity`: a turn, or a jump.
    fn swing(&mut self, to: Point, velocity: Point) {
        let readings =
            TURN + (1.5 * (to - self.at).norm() / JUMP_MM_S * READINGS_PER_SECOND) as usize;
        let (from, leaving, arriving) = (
            self.at,
            self.velocity * readings as f32,
            velocity * readings as f32,
        );
        self.steps.extend((1..=readings).map(|reading| {
            let t = reading as f32 / readings as f32;
            let at =
                from + (to - from) * (t * t * (3.0 - 2.0 * t)) + leaving * (t * (1.0 - t).powi(2))
                    - arriving * (t * t * (1.0 - t));
            Step { at, beam_on: false }
        }));
        (self.at, self.velocity) = (to, velocity);
    }
}
