//! A grid that takes memory only where it is used, since a layer's tracks may lie far apart.

use nalgebra::Vector2;

use crate::emission::Rectangle;

/// The cells along each side of a tile.
const TILE_SIDE: usize = 16;
const TILE_CELLS: usize = TILE_SIDE * TILE_SIDE;
/// In the directory, this marks a tile that has not been written.
const NO_TILE: u32 = u32::MAX;

/// A cell's column and row. Cell (0, 0) begins at the origin, so grids of one size line up.
pub type CellIndex = Vector2<i32>;

/// Square tiles of cells, and a directory of them that covers one rectangle.
pub struct SparseGrid<T> {
    /// The directory's first tile, counted from the origin.
    corner: Vector2<i32>,
    /// The tiles along each side of the directory.
    size: Vector2<usize>,
    /// For each tile, row by row, its index in `tiles`.
    directory: Vec<u32>,
    tiles: Vec<[T; TILE_CELLS]>,
}

/// The cell that holds a position, which is given in cells from the origin.
#[inline]
pub fn cell_at(in_cells: Vector2<f32>) -> CellIndex {
    // Unlike `floor`, this needs no function call on older processors.
    in_cells.map(|cells| cells as i32 - i32::from(cells < (cells as i32) as f32))
}

#[inline]
fn tile_of(cell: CellIndex) -> Vector2<i32> {
    cell.map(|index| index.div_euclid(TILE_SIDE as i32))
}

#[inline]
fn place_in_tile(cell: CellIndex) -> usize {
    let within = cell.map(|index| index.rem_euclid(TILE_SIDE as i32) as usize);
    within.y * TILE_SIDE + within.x
}

impl<T: Copy + Default> SparseGrid<T> {
    /// A grid of default values over `area` and at least `margin_cells` around it.
    pub fn over(area: Rectangle, cell_mm: f32, margin_cells: i32) -> Self {
        let lowest = cell_at(Vector2::new(area.left_mm, area.bottom_mm) / cell_mm);
        let highest = cell_at(Vector2::new(area.right_mm, area.top_mm) / cell_mm);
        let corner = tile_of(lowest.add_scalar(-margin_cells));
        let far_corner = tile_of(highest.add_scalar(margin_cells));
        let size = (far_corner - corner).map(|tiles| tiles as usize + 1);
        Self {
            corner,
            size,
            directory: vec![NO_TILE; size.x * size.y],
            tiles: Vec::new(),
        }
    }

    #[inline]
    pub fn get(&self, cell: CellIndex) -> T {
        let index = self.entry(tile_of(cell)).map(|entry| self.directory[entry]);
        let tile = index.and_then(|index| self.tiles.get(index as usize));
        tile.map_or_else(T::default, |tile| tile[place_in_tile(cell)])
    }

    /// `None` outside the grid.
    #[inline]
    pub fn get_mut(&mut self, cell: CellIndex) -> Option<&mut T> {
        let tile = self.tile_mut(tile_of(cell))?;
        Some(&mut tile[place_in_tile(cell)])
    }

    /// Calls `merge` for each cell of this grid with the same cell of `other`, where that has a tile.
    pub fn merge<U: Copy>(&mut self, other: &SparseGrid<U>, merge: impl Fn(&mut T, U)) {
        for (entry, &index) in other.directory.iter().enumerate() {
            let Some(source) = other.tiles.get(index as usize) else {
                continue;
            };
            let offset = Vector2::new(entry % other.size.x, entry / other.size.x);
            if let Some(target) = self.tile_mut(other.corner + offset.map(|tiles| tiles as i32)) {
                for (cell, &value) in target.iter_mut().zip(source) {
                    merge(cell, value);
                }
            }
        }
    }

    /// A test of whether all cells within `reach` rows and columns of one have a `property`. It goes by
    /// whole tiles, so it may deny what is true.
    pub fn all_around(
        &self,
        reach: i32,
        property: impl Fn(T) -> bool,
    ) -> impl Fn(CellIndex) -> bool {
        let has_it_all_over = |tile: &[T; TILE_CELLS]| tile.iter().all(|&cell| property(cell));
        let passing_tiles: Vec<bool> = self.tiles.iter().map(has_it_all_over).collect();
        move |centre| {
            let first = tile_of(centre.add_scalar(-reach));
            let last = tile_of(centre.add_scalar(reach));
            let passes = |x: i32, y: i32| {
                let index = self
                    .entry(Vector2::new(x, y))
                    .map(|entry| self.directory[entry]);
                index.is_some_and(|index| passing_tiles.get(index as usize) == Some(&true))
            };
            (first.y..=last.y).all(|y| (first.x..=last.x).all(|x| passes(x, y)))
        }
    }

    /// The place of a tile in the directory.
    #[inline]
    fn entry(&self, tile: Vector2<i32>) -> Option<usize> {
        // A negative offset wraps round, and so is too large as well.
        let offset = (tile - self.corner).map(|tiles| tiles as usize);
        let is_inside = offset.x < self.size.x && offset.y < self.size.y;
        is_inside.then(|| offset.y * self.size.x + offset.x)
    }

    #[inline]
    fn tile_mut(&mut self, tile: Vector2<i32>) -> Option<&mut [T; TILE_CELLS]> {
        let entry = self.entry(tile)?;
        if self.directory[entry] == NO_TILE {
            self.add_tile(entry);
        }
        self.tiles.get_mut(self.directory[entry] as usize)
    }

    #[cold]
    fn add_tile(&mut self, entry: usize) {
        self.directory[entry] = self.tiles.len() as u32;
        self.tiles.push([T::default(); TILE_CELLS]);
    }
}
