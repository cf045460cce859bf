//! What the repository says of itself is true.

use std::fs::read_to_string;

use meltwatch::error::Code;

#[test]
fn the_committed_spec_is_current() {
    let spec = meltwatch::api::spec().to_pretty_json().unwrap() + "\n";
    assert!(
        spec == read_to_string("openapi/openapi.json").unwrap(),
        "run: cargo run -- openapi > openapi/openapi.json"
    );
    for name in spec
        .split("\"#/components/schemas/")
        .skip(1)
        .filter_map(|rest| rest.split('"').next())
    {
        assert!(
            spec.contains(&format!("\n      \"{name}\": {{")),
            "the spec refers to {name} and lacks it"
        );
    }
}

#[test]
fn the_manual_lists_every_error_code() {
    let page = read_to_string("docs/api.md").unwrap();
    for code in Code::ALL {
        assert!(
            page.contains(&format!("| `{code}` | {} |", code.status())),
            "docs/api.md lacks {code}"
        );
    }
}

#[test]
fn imports_point_down() {
    let root = read_to_string("src/lib.rs").unwrap();
    let modules: Vec<&str> = root
        .lines()
        .filter_map(|line| {
            line.trim_start_matches("pub ")
                .strip_prefix("mod ")?
                .strip_suffix(';')
        })
        .collect();
    let rank = |module: &str| modules.iter().position(|known| *known == module);
    for file in walkdir::WalkDir::new("src")
        .into_iter()
        .map(Result::unwrap)
        .filter(|file| file.file_type().is_file())
    {
        let module = file
            .path()
            .iter()
            .nth(1)
            .unwrap()
            .to_str()
            .unwrap()
            .trim_end_matches(".rs");
        let (Some(own), source) = (rank(module), read_to_string(file.path()).unwrap()) else {
            continue;
        };
        if module == "testing" {
            continue;
        }
        let place = file.path().display();
        let paths = source
            .split("crate::")
            .skip(1)
            .flat_map(|rest| match rest.strip_prefix('{') {
                Some(group) => group.split('}').next().unwrap().split(", ").collect(),
                None => vec![rest],
            });
        for path in paths {
            let target: String = path
                .chars()
                .take_while(|c| c.is_alphanumeric() || *c == '_')
                .collect();
            assert!(
                rank(&target) >= Some(own),
                "{place} imports {target}, which lies above it"
            );
        }
        let uses = |library: &str| {
            [" ", "(", "<", "["]
                .iter()
                .any(|before| source.contains(&format!("{before}{library}::")))
        };
        for (library, home) in [("axum", "api"), ("ort", "serving"), ("sqlx", "store")] {
            assert!(
                module == home || !uses(library),
                "{place} uses {library}, which belongs to {home}"
            );
        }
        assert!(
            Some(own) < rank("simulate") || !uses("tokio"),
            "{place} uses tokio"
        );
    }
}
