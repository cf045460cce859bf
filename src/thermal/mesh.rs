//! The geometry of the finite volumes: a rectilinear mesh, seen as rows of cells.
//!
//! A row runs along the wall (y), where all cells are equally long, so the solver handles a row in
//! one vectorised loop. Rows lie side by side (x) and on top of each other (z), and may differ in
//! width and height.

#[derive(Clone, Debug)]
pub struct Mesh {
    /// The rows' sizes in x, from the plane of symmetry outward.
    pub widths_mm: Vec<f32>,
    /// The rows' sizes in z, from the bottom up.
    pub heights_mm: Vec<f32>,
    /// Every cell's size in y.
    pub cell_length_mm: f32,
    /// The number of cells in a row.
    pub columns: usize,
}

/// A row's indices in the mesh's cross-section.
#[derive(Clone, Copy, Debug)]
pub struct RowPosition {
    pub x: usize,
    pub z: usize,
}

impl RowPosition {
    /// The positions inward, outward, below and above. They may lie outside the mesh: an index
    /// below 0 wraps around to one that no mesh has.
    #[inline(always)]
    pub fn neighbours(self) -> [Self; 4] {
        let Self { x, z } = self;
        let inward = x.wrapping_sub(1);
        let below = z.wrapping_sub(1);
        [
            Self { x: inward, z },
            Self { x: x + 1, z },
            Self { x, z: below },
            Self { x, z: z + 1 },
        ]
    }
}

impl Mesh {
    /// The number of rows, with or without metal.
    pub fn row_count(&self) -> usize {
        self.widths_mm.len() * self.heights_mm.len()
    }

    /// A row's index in a table of all rows, or `None` outside the mesh.
    #[inline(always)]
    pub fn row_index(&self, RowPosition { x, z }: RowPosition) -> Option<usize> {
        if x < self.widths_mm.len() && z < self.heights_mm.len() {
            Some(z * self.widths_mm.len() + x)
        } else {
            None
        }
    }

    #[inline(always)]
    pub fn cell_volume_mm3(&self, row: RowPosition) -> f32 {
        self.widths_mm[row.x] * self.cell_length_mm * self.heights_mm[row.z]
    }

    /// The smallest size of any cell in x, y and z.
    pub fn min_sizes_mm(&self) -> [f32; 3] {
        let smallest = |sizes: &[f32]| sizes.iter().copied().fold(f32::MAX, f32::min);
        [
            smallest(&self.widths_mm),
            self.cell_length_mm,
            smallest(&self.heights_mm),
        ]
    }

    /// The coupling, in 1/mm², of a row's cells to those of each of [`RowPosition::neighbours`],
    /// or 0 where the mesh ends.
    ///
    /// A coupling is the area of the shared face, divided by the cell's volume and by the distance
    /// between the two centres. For sizes a and b across that face, it is 2 / (a (a + b)).
    pub fn side_couplings(&self, row: RowPosition) -> [f32; 4] {
        let coupling = |sizes: &[f32], own: usize, other: usize| match sizes.get(other) {
            Some(other_size) => 2.0 / (sizes[own] * (sizes[own] + other_size)),
            None => 0.0,
        };
        let [inward, outward, below, above] = row.neighbours();
        [
            coupling(&self.widths_mm, row.x, inward.x),
            coupling(&self.widths_mm, row.x, outward.x),
            coupling(&self.heights_mm, row.z, below.z),
            coupling(&self.heights_mm, row.z, above.z),
        ]
    }

    /// The coupling, in 1/mm², of a cell to the next one in its row.
    #[inline(always)]
    pub fn end_coupling(&self) -> f32 {
        self.cell_length_mm.powi(-2)
    }

    /// The area of a cell's face toward each of [`RowPosition::neighbours`], divided by the cell's
    /// volume, in 1/mm. No heat crosses the plane of symmetry, so a face there has no area.
    pub fn side_exposures(&self, row: RowPosition) -> [f32; 4] {
        let sideways = self.widths_mm[row.x].recip();
        let vertical = self.heights_mm[row.z].recip();
        let inward = if row.x == 0 { 0.0 } else { sideways };
        [inward, sideways, vertical, vertical]
    }

    /// The area of a cell's face toward the next one in its row, divided by its volume, in 1/mm.
    pub fn end_exposure(&self) -> f32 {
        self.cell_length_mm.recip()
    }
}
