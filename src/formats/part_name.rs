//! The one rule for a part's name, whether it comes from a table, a folder, a frame or a URL.

/// Normalises a part's name: `7`, `07`, `7.0` and `Part_7` all become `7`.
///
/// Any other name is trimmed, and its control characters are replaced. A name is never parsed into
/// a number, so a long serial number keeps all of its digits.
pub fn part_name(text: &str) -> String {
    let text = text.trim();
    match whole_number(&text.to_lowercase()) {
        Some(digits) => digits.into(),
        None => text.replace(char::is_control, "\u{fffd}"),
    }
}

/// The key by which parts are sorted everywhere: shorter names first, so that `9` precedes `10`.
///
/// In SQL this is `order by length(part), part collate "C"`. Postgres's `length` counts characters.
pub fn part_order(part: &str) -> (usize, &str) {
    (part.chars().count(), part)
}

/// If the lower-case `name` stands for a whole number, its digits without leading zeros.
fn whole_number(name: &str) -> Option<&str> {
    let number = match name.strip_prefix("part") {
        Some(rest) => rest.trim_start_matches(['_', '-', ' ']),
        None => name,
    };

    let (digits, decimals) = number.split_once(['.', ',']).unwrap_or((number, "0"));
    let has_only_digits = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    let has_zero_fraction = !decimals.is_empty() && decimals.bytes().all(|byte| byte == b'0');
    if !has_only_digits || !has_zero_fraction {
        return None;
    }

    match digits.trim_start_matches('0') {
        "" => Some("0"),
        significant => Some(significant),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn spellings_of_a_whole_number_are_one_name_and_all_else_is_text() {
        for spelling in ["7", " 07 ", "7.0", "7,00", "Part_7", "PART 007"] {
            assert_eq!(part_name(spelling), "7", "{spelling}");
        }
        for name in [
            "0",
            "12E3",
            "20270102000000001",
            "20270102000000002",
            "-7",
            "7.1",
            "7.",
            "Part",
            "NaN",
        ] {
            assert_eq!(part_name(name), name);
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(500))]

        #[test]
        fn a_name_is_its_own_name(text in "(?i)(part)?[ _0-9.,e\\t-]{0,8}") {
            let name = part_name(&text);
            prop_assert_eq!(part_name(&name), name);
        }
    }
}
