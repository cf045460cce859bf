//! The one rule for a part's name, whether it comes from a table, a folder, a frame or a URL.

/// Gives `7`, `07`, `7.0` and `Part_7` one spelling. Any other name is only trimmed. A name is text, so no
/// digit of it is ever lost.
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

/// The digits of the number that `name` spells, without leading zeros.
fn whole_number(name: &str) -> Option<&str> {
    let number = name
        .strip_prefix("part")
        .map_or(name, |rest| rest.trim_start_matches(['_', '-', ' ']));
    let (digits, decimals) = number.split_once(['.', ',']).unwrap_or((number, "0"));
    let consists_of =
        |text: &str, is_allowed: fn(u8) -> bool| !text.is_empty() && text.bytes().all(is_allowed);
    if !consists_of(digits, |byte| byte.is_ascii_digit())
        || !consists_of(decimals, |byte| byte == b'0')
    {
        return None;
    }
    let significant = digits.trim_start_matches('0');
    Some(if significant.is_empty() {
        "0"
    } else {
        significant
    })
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
