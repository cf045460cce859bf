//! The demo's twins: one part, printed as planned and as corrected, in the dataset `twins`.

use std::fs;

use super::runner::CommandRunner;

const PARAMETERS: &str = "\
part,power_w,speed_mm_s,thickness_mm,simulated
planned,150,900,0.03,true
corrected,150,900,0.03,true
";

/// Plans a part, corrects it, simulates a build of each version, and imports both.
pub(crate) async fn run(runner: &CommandRunner) -> anyhow::Result<()> {
    let step = |title, line| runner.announce_and_run(title, line);

    let plan = "simulate path planned.csv --shape arch --powers-w 150";
    step("Planning a part with an overhang", plan).await?;
    let correct = "correct planned.csv --out corrected.csv";
    step("Correcting its powers", correct).await?;

    fs::create_dir(runner.path("twins"))?;
    for twin in ["planned", "corrected"] {
        let simulate = format!("simulate build {twin} --path {twin}.csv --seed 1");
        runner
            .announce_and_run(&format!("Printing it as {twin}"), &simulate)
            .await?;
        let readings = runner.path(&format!("{twin}/readings/1"));
        fs::rename(readings, runner.path("twins").join(twin))?;
    }
    fs::write(runner.path("twins.csv"), PARAMETERS)?;
    let import = "import emission twins twins --parameters twins.csv";
    step("Importing both, as the dataset twins", import).await
}
