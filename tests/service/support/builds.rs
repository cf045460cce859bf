//! Small builds from the simulator. Their readings have positions, as a machine's pyrometer does.

use serde_json::Value;

use super::Server;

/// The folder of the first pyrometer's files, inside a job's folder.
pub const SENSOR_FOLDER: &str = "sensors/2Pyrometer/pyrometer1";
/// Sections of the default length would be too few in such small parts.
pub const SHORT_SECTIONS: &str = "--section-readings 250";

/// The name of a simulated layer's file, which is the layer's height in mm.
pub fn layer_file_name(layer: u32) -> String {
    let height_mm = f64::from(3 * layer) / 100.0;
    format!("{height_mm}.pcd")
}

impl Server {
    /// Starts a server with the dataset `build`, and an emission champion that is trained on it.
    pub async fn with_emission_champion() -> Self {
        let server = Self::start().await;
        server.simulate_build("build", "--layers 20 --episode-rate 0.15");
        server.import_build("build", "build");
        server.run(
            "train emission --dataset build --set fit.epochs=4 --set hidden_units=8 --promote",
        );
        server
    }

    /// Writes the folder of a job with two parts of 4 mm.
    pub fn simulate_build(&self, folder: &str, options: &str) -> Value {
        self.run(&format!(
            "simulate build {folder} --parts 2 --size-mm 4 {options}"
        ))
    }

    /// Imports a folder that [`Self::simulate_build`] wrote.
    pub fn import_build(&self, dataset: &str, folder: &str) -> Value {
        self.run(&format!(
            "import emission {dataset} {folder} --parameters {folder}/parameters.csv \
             {SHORT_SECTIONS}"
        ))
    }

    /// All sections of a dataset.
    pub async fn sections(&self, dataset: &str) -> Vec<Value> {
        // An odd page size makes pages end in the middle of layers.
        let page_size = 777;
        let path = format!("datasets/{dataset}/sections");
        self.items(&path, page_size).await
    }
}
