//! A simulated laser powder-bed build, written as the machine would write it, with the ground truth
//! beside it.
//!
//! `path` moves the scanner, `heat` follows the part's temperature, `surge` overheats it now and
//! then, and `sensor` turns all of that into readings. `recording` joins them for one file. Each
//! file has its own random stream, so `files` can write them in any order.

mod files;
mod geometry;
mod heat;
mod path;
mod pcd;
mod recording;
mod sensor;
mod settings;
mod surge;

pub use self::files::{Summary, write};
pub use self::recording::SimulatedRecording;
pub use self::sensor::BITS_PER_MM;
pub use self::settings::{PartShape, PcdVariant, Settings};
