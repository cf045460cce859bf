//! The paths of uploaded files: cleaning them, sorting them, and recognising those to ignore.

/// Files and folders that macOS and Windows add on their own, in lower case.
const SYSTEM_NAMES: [&str; 3] = ["__macosx", "thumbs.db", "desktop.ini"];

/// Gives `path` forward slashes, drops its empty and `.` components, and replaces its control
/// characters.
pub(super) fn normalise(path: &str) -> String {
    let components: Vec<&str> = path
        .split(['/', '\\'])
        .filter(|&component| !component.is_empty() && component != ".")
        .collect();
    components.join("/").replace(char::is_control, "\u{fffd}")
}

/// Whether `path` is, or lies inside, something hidden or something that an operating system or
/// Microsoft Office left behind.
pub fn is_clutter(path: &str) -> bool {
    path.split('/').any(|component| {
        let is_hidden = component.starts_with('.') && component != "..";
        let is_office_lock = component.starts_with("~$");
        is_hidden || is_office_lock || SYSTEM_NAMES.contains(&component.to_lowercase().as_str())
    })
}

/// A key for natural sort order, in which `Frame_9` comes before `Frame_10`.
///
/// The name is cut into runs of digits and runs of other bytes. Each run is paired with its number
/// of digits, so that a shorter number sorts before a longer one.
pub fn natural_key(name: &str) -> Vec<(usize, Vec<u8>)> {
    name.as_bytes()
        .chunk_by(|left, right| left.is_ascii_digit() == right.is_ascii_digit())
        .map(|run| {
            let is_number = run[0].is_ascii_digit();
            let digit_count = if is_number { run.len() } else { 0 };
            (digit_count, run.to_vec())
        })
        .collect()
}
