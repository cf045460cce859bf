//! How large an input may be. Each limit lies well above real use; docs/limits.md lists them.

const MIB: usize = 1 << 20;
const GIB: u64 = 1 << 30;

pub const JSON_BYTES: usize = 4 * MIB;
pub const FRAME_BYTES: usize = 64 * MIB;
pub const FRAME_PIXELS: usize = 4096 * 4096;
pub const TABLE_BYTES: usize = 256 * MIB;
pub const TABLE_CELLS: usize = 20_000_000;
pub const UPLOAD_BYTES: u64 = 256 * GIB;
pub const UNPACKED_BYTES: u64 = 256 * GIB;
/// Sensor text packs about 5 to 1, and a blank frame about 700 to 1.
pub const PACKING_RATIO: u64 = 900;
pub const FILES: usize = 1_000_000;
pub const NAME_CHARS: usize = 250;
pub const PAGE_ITEMS: u32 = 10_000;
pub const TRAINING_BYTES: u64 = 20 * GIB;

pub const CHUNK_BYTES: usize = 256 * MIB;
/// Of one layer.
pub const STREAM_BYTES: u64 = 4 * GIB;
/// Of one uploaded file of packed readings.
pub const RECORDING_BYTES: usize = 1024 * MIB;
/// Of a stream problem's file name, and of its detail.
pub const PROBLEM_CHARS: usize = 2000;
pub const SECTIONS: u64 = 20_000_000;
pub const STUDY_RUNS: usize = 2000;

/// Of one joint disposition, and of its note.
pub const RULING_FINDINGS: usize = 10_000;
pub const NOTE_CHARS: usize = 8000;
pub const PORE_MM: f64 = 100.0;

pub const BATCH_FRAMES: usize = 1000;
pub const BATCH_BYTES: usize = 256 * MIB;
/// Of an inference request, and again of its answer.
pub const TENSOR_BYTES: usize = 64 * MIB;
/// Of weights, a model or an artifact.
pub const FILE_BYTES: usize = 640 * MIB;
pub const VERSION_FILES: usize = 10_000;
/// Of one run of an uploaded model.
pub const INFERENCE_TIME: std::time::Duration = std::time::Duration::from_secs(20);

pub const SOLVER_CELLS: usize = 50_000_000;
/// Cells times steps: some hours.
pub const SOLVER_UPDATES: f64 = 2e13;
