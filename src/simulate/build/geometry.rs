//! Points and polygons in the plane of a layer.

/// A position in mm, or a direction.
pub type Point = nalgebra::Vector2<f32>;

/// The unit vector at an angle from the x axis, anticlockwise.
pub fn direction(degrees: f32) -> Point {
    let radians = degrees.to_radians();
    Point::new(radians.cos(), radians.sin())
}

/// The corners with the first one repeated at the end, so that each adjacent pair is an edge.
pub fn closed_polygon(corners: &[Point]) -> Vec<Point> {
    [corners, &corners[..1]].concat()
}
