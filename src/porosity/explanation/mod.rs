//! Explaining why a frame got its score.
//!
//! The method is occlusion sensitivity. Each patch of the model's image is faded in turn into the
//! mean good frame. The amount by which that lowers the score is the patch's evidence for a pore.
//! It needs only the model's outputs, so it works for any model, trees included.

mod normal;
mod picture;

use serde::Serialize;
use utoipa::ToSchema;

pub use self::normal::NormalProfile;
use super::Frame;
use super::input::{PreparedFrame, Preprocessing};
use super::melt_pool::largest_region;
use super::window::SIDE_CELLS;

/// The patches along each side of an image of the window's size.
const PATCHES_PER_SIDE: usize = 12;
/// A larger image has a larger network, and gets fewer patches because each costs an inference.
const PATCHES_PER_SIDE_OF_LARGE_IMAGE: usize = 6;

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Explanation {
    /// Empty for a picture without temperatures.
    pub measures: Vec<Measure>,
    /// How much each patch of `view` raised the log-odds of a pore, row by row.
    pub influence: Vec<Vec<f32>>,
    pub view: FieldOfView,
    /// The column and row of each pixel on the edge of the melt pool.
    pub outline: Vec<[usize; 2]>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Measure {
    pub name: String,
    pub value: f32,
    /// 98% of the good training frames lie between `normal_low` and `normal_high`.
    pub normal_low: f32,
    pub normal_high: f32,
    pub is_normal: bool,
}

/// The part of the frame that the model sees. It may reach past the frame's edges.
#[derive(Clone, Copy, Debug, Serialize, ToSchema)]
#[schema(as = Square)]
pub struct FieldOfView {
    pub left_px: isize,
    pub top_px: isize,
    pub side_px: usize,
}

/// Explains one frame. The caller runs the model on [`Self::inputs`], and passes the results to
/// [`Self::explain`].
pub struct Explainer<'a> {
    pub preprocessing: &'a Preprocessing,
    pub normal: &'a NormalProfile,
    pub frame: &'a Frame,
    pub prepared: &'a PreparedFrame,
}

impl Explainer<'_> {
    /// Returns the model's inputs for the frame itself, and then with each patch faded, row by row.
    pub fn inputs(&self) -> Vec<Vec<f32>> {
        let patches = self.patches_per_side();
        let mut inputs = Vec::with_capacity(1 + patches * patches);
        inputs.push(self.preprocessing.inputs(self.prepared));
        for row in 0..patches {
            for column in 0..patches {
                let faded = self.fade_patch(column, row);
                inputs.push(self.preprocessing.inputs(&faded));
            }
        }
        inputs
    }

    /// Builds the explanation from the log-odds of a pore for each of [`Self::inputs`].
    pub fn explain(&self, log_odds: &[f32]) -> Explanation {
        let melt_pool = self.frame.melt_pool(self.preprocessing.isotherm_c);
        let (corner, side_px) = self.preprocessing.field_of_view(self.frame, self.prepared);

        let original = log_odds[0];
        let influence = log_odds[1..]
            .chunks(self.patches_per_side())
            .map(|row| row.iter().map(|faded| original - faded).collect())
            .collect();

        Explanation {
            measures: self.normal.compare(self.prepared, melt_pool),
            influence,
            view: FieldOfView {
                left_px: corner.left,
                top_px: corner.top,
                side_px,
            },
            outline: self.outline(),
        }
    }

    fn patches_per_side(&self) -> usize {
        if self.preprocessing.side > SIDE_CELLS {
            PATCHES_PER_SIDE_OF_LARGE_IMAGE
        } else {
            PATCHES_PER_SIDE
        }
    }

    /// Fades one patch into the mean good frame. The mask is a Gaussian whose standard deviation
    /// is one patch, because a hard edge would itself look abnormal to the model.
    fn fade_patch(&self, column: usize, row: usize) -> PreparedFrame {
        let patches = self.patches_per_side() as f32;
        let centre_x = (column as f32 + 0.5) / patches;
        let centre_y = (row as f32 + 0.5) / patches;
        let opacity = |x: f32, y: f32| {
            let squared_distance = (x - centre_x).powi(2) + (y - centre_y).powi(2);
            (-squared_distance * patches * patches / 2.0).exp()
        };
        self.preprocessing
            .fade(self.prepared, &self.normal.mean_thumbnail, opacity)
    }

    /// Returns the pool's pixels that border on a solid pixel or on the edge of the frame.
    /// An invalid pixel does not count as solid.
    fn outline(&self) -> Vec<[usize; 2]> {
        let grid = &self.frame.grid;
        let isotherm_c = self.preprocessing.isotherm_c;
        let is_solid_or_outside = |x: usize, y: usize| {
            if x >= grid.width || y >= grid.height {
                return true;
            }
            let pixel = grid.row(y)[x];
            pixel > 0.0 && pixel <= isotherm_c
        };

        let mut outline = Vec::new();
        for span in largest_region(grid, isotherm_c) {
            let y = span.row;
            for x in span.columns {
                // At column or row 0, the subtraction wraps to an index outside the frame.
                let is_on_edge = is_solid_or_outside(x.wrapping_sub(1), y)
                    || is_solid_or_outside(x + 1, y)
                    || is_solid_or_outside(x, y.wrapping_sub(1))
                    || is_solid_or_outside(x, y + 1);
                if is_on_edge {
                    outline.push([x, y]);
                }
            }
        }
        outline
    }
}
