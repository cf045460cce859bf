//! Neural networks: their description, training, scoring and export.
//!
//! A network is described once, as a list of layers that the trainer and the ONNX writer both
//! read. Nothing here knows what the numbers mean.

mod checkpoint;
pub mod config;
mod cpu;
mod engine;
mod fit;
mod forest;
#[cfg(feature = "cuda")]
mod gpu;
pub mod metrics;
mod network;
pub mod onnx;
mod optimiser;
mod scaling;
mod svm;
mod trained;

pub use self::engine::{Engine, Processor};
pub use self::fit::{Learner, Objective, Plan, Schedule, Supervisor, Unsupervised, fit};
pub use self::forest::Forest;
pub use self::network::{Activation, Architecture, Layer, Network, Shape, Stage};
pub use self::optimiser::Optimiser;
pub use self::scaling::Scaling;
pub use self::svm::Svm;
pub use self::trained::{Lineage, Metrics, ModelCard, ModelKind, TrainedModel};

/// A generator whose output is fixed for good, so that a seed means the same in every release.
pub type Random = rand_pcg::Pcg64Mcg;

/// The generator for one use of a seed. Different `uses` give unrelated streams.
pub fn random(seed: u64, uses: &[u64]) -> Random {
    use rand::{Rng, SeedableRng};
    uses.iter()
        .fold(Random::seed_from_u64(seed), |mut parent, part| {
            Random::seed_from_u64(parent.next_u64() ^ part)
        })
}
