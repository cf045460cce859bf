//! Checks on real sensor data.

use std::io::Read;

use meltwatch::emission::clean::{Cleaner, Fate};
use meltwatch::emission::readings::{Block, ColumnNames, read_text};
use meltwatch::formats::grid::Grid;
use serde_json::Value;

use crate::support::frames::{bare, in_field};
use crate::support::{Server, real_data};

#[tokio::test]
#[ignore = "needs the real data in MELTWATCH_REAL_DATA"]
async fn the_thin_wall_from_files_to_verdicts() {
    let folder = real_data("lens-thin-wall");
    let server = Server::start().await;
    std::os::unix::fs::symlink(folder.canonicalize().unwrap(), server.path("lens")).unwrap();
    let imported =
        server.run("import frames lens lens/frames.zip --labels lens/thermal-porosity-table.xlsx");
    assert_eq!(
        [
            &imported["frames"],
            &imported["porous"],
            &imported["report"]["contradictions"]["count"]
        ],
        [1256, 63, 1]
    );

    // The table's own measures are an oracle for ours.
    let frames = server.items("datasets/lens/frames", 10_000).await;
    let mut table = csv::Reader::from_path(folder.join("thermal-porosity-table.csv")).unwrap();
    for (frame, row) in frames.iter().zip(table.records().map(Result::unwrap)) {
        assert_eq!(frame["name"], format!("Frame_{}", &row[0]));
        for (measure, column) in [("area_px", 5), ("eccentricity", 6), ("peak_c", 7)] {
            let difference =
                frame["melt_pool"][measure].as_f64().unwrap() - row[column].parse::<f64>().unwrap();
            assert!(
                difference.abs() < 1e-4,
                "{measure} of frame {} is off by {difference}",
                &row[0]
            );
        }
    }

    let metrics = server.run("train porosity --dataset lens --promote")["metrics"].take();
    let metric = |name: &str| metrics[name].as_f64().unwrap();
    assert!(
        metric("test/pr_auc") >= 0.90 && metric("test/undecidable") <= 12.0,
        "{metrics}"
    );
    assert!(
        (metric("test/low_layer/pr_auc") - 0.62).abs() < 0.01
            && (metric("test/low_deviation/pr_auc") - 0.70).abs() < 0.01
    );

    let mut zip =
        zip::ZipArchive::new(std::fs::File::open(folder.join("frames.zip")).unwrap()).unwrap();
    let label = async |file: Vec<u8>| -> Value {
        server.post("porosity/predictions", file).await.ok()["label"].take()
    };
    for (index, frame) in frames
        .iter()
        .enumerate()
        .filter(|(index, frame)| index % 40 == 0 || frame["label"] == "bad")
    {
        let mut file = Vec::new();
        zip.by_name(&format!(
            "cropped_thinwall_CSV_pyrometer/{}",
            frame["name"].as_str().unwrap()
        ))
        .unwrap()
        .read_to_end(&mut file)
        .unwrap();
        let (grid, cropped) = (Grid::parse(&file).unwrap(), label(file).await);
        assert!(
            frame["label"] == "good" || cropped == "bad",
            "{} is {cropped}",
            frame["name"]
        );
        let field = in_field(&grid, (index % 551, index % 280), |x, y| {
            if index % 2 == 0 {
                0.0
            } else {
                grid.row(190 + y % 10)[x % 40]
            }
        });
        assert_eq!(
            label(bare(&field).into()).await,
            cropped,
            "{}",
            frame["name"]
        );
    }
}

#[test]
#[ignore = "needs the real data in MELTWATCH_REAL_DATA"]
fn cleaning_finds_both_edges_of_the_real_turnaround() {
    let folder = real_data("aconity-pcd");
    let kept = |name: &str| {
        let (mut cleaner, mut kept) = (Cleaner::default(), Vec::new());
        let mut note = |_: &Block, range: std::ops::Range<usize>, _, fate| {
            kept.extend(range.map(|_| fate == Fate::Kept))
        };
        let mut file = std::fs::File::open(folder.join(name)).unwrap();
        let header = read_text(&mut file, &ColumnNames::default(), &mut |_, _, block| {
            cleaner.push(block, false, &mut note);
            Ok(())
        });
        cleaner.push(&Block::default(), true, &mut note);
        (header.unwrap(), kept)
    };
    assert_eq!(kept("head.pcd").0.bits_per_mm, Some(2621.435));
    let runs: Vec<(bool, usize)> = kept("turnaround.pcd")
        .1
        .chunk_by(|a, b| a == b)
        .map(|run| (run[0], run.len()))
        .collect();
    assert!(
        matches!(runs[..], [(true, 30..=50), (false, _), (true, 20..=40)]),
        "{runs:?}"
    );
}
