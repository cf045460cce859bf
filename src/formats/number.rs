//! Numbers in cells, with either decimal mark.

/// The character between a number's whole and fractional parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum DecimalMark {
    Point = b'.',
    Comma = b',',
}

impl DecimalMark {
    /// The mark that `cell` proves its file to use. `1,5` and `0.250` prove one; `1,250` does not.
    pub fn proven_by(cell: &str) -> Option<Self> {
        [Self::Point, Self::Comma]
            .into_iter()
            .find(|&mark| mark.parse(cell).is_some() && mark.other().parse(cell).is_none())
    }

    /// Whether `cell` reads as two different numbers, as `1,250` does.
    pub fn is_ambiguous(cell: &str) -> bool {
        Self::Point
            .parse(cell)
            .zip(Self::Comma.parse(cell))
            .is_some_and(|(a, b)| (a - b).abs() > 0.0)
    }

    /// Reads a number whose thousands may be grouped by the other mark, a space or an apostrophe.
    pub fn parse(self, cell: &str) -> Option<f64> {
        if self == Self::Point
            && let Ok(number) = fast_float2::parse(cell)
        {
            return Some(number);
        }
        let (whole, fraction) = cell.split_once(self.char()).unwrap_or((cell, ""));
        let groups: Vec<&str> = whole
            .split([self.other().char(), ' ', '\u{a0}', '\u{202f}', '\''])
            .collect();
        if let [first, rest @ ..] = &groups[..]
            && !rest.is_empty()
        {
            let first = first.trim_start_matches(['-', '+', '−']);
            if !(1..=3).contains(&first.len())
                || first.starts_with('0')
                || rest.iter().any(|group| group.len() != 3)
            {
                return None;
            }
        }
        let point = if fraction.is_empty() { "" } else { "." };
        fast_float2::parse(format!(
            "{}{point}{fraction}",
            groups.concat().replace('−', "-")
        ))
        .ok()
    }

    /// Reads `text[start..end]` if it is a plain number of at most eight characters, as nearly all
    /// that sensors write are. It handles the eight bytes before `end` as one word.
    #[inline(always)]
    pub fn parse_short(self, text: &[u8], start: usize, end: usize) -> Option<f64> {
        const EACH: u64 = 0x0101_0101_0101_0101;
        const SCALES: [f64; 8] = [1e7, 1e6, 1e5, 1e4, 1e3, 1e2, 1e1, 1.0];

        let word = u64::from_le_bytes(*text.get(..end)?.last_chunk()?);
        let negative = *text.get(start)? == b'-';
        let length = end.wrapping_sub(start + usize::from(negative));
        if !(1..=8).contains(&length) {
            return None;
        }
        let digits = (word ^ (EACH * u64::from(b'0'))) & (u64::MAX << (64 - 8 * length));
        let others = (digits.wrapping_add(EACH * 0x76) | digits) & (EACH * 0x80);
        let sign = if negative { -1.0 } else { 1.0 };
        if others == 0 {
            return Some(sign * eight_digits(digits));
        }
        let at = others.trailing_zeros() as usize / 8;
        if !others.is_power_of_two() || length == 1 || (word >> (8 * at)) as u8 != self as u8 {
            return None;
        }
        let whole = (1 << (8 * at)) - 1;
        let fraction = !(whole << 8 | 0xff);
        Some(sign * eight_digits((digits & whole) << 8 | digits & fraction) / SCALES[at])
    }

    fn other(self) -> Self {
        match self {
            Self::Point => Self::Comma,
            Self::Comma => Self::Point,
        }
    }

    fn char(self) -> char {
        char::from(self as u8)
    }
}

/// The value of eight digits, one to a byte and the most significant first.
#[inline(always)]
fn eight_digits(digits: u64) -> f64 {
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    f64::from(fours as u32 * 10_000 + (fours >> 32) as u32)
}

/// Whether `cell` is one of the ways in which programs write "no value".
pub fn is_missing(cell: &str) -> bool {
    ["", "nan", "na", "n/a", "#n/a", "null", "none", "-"]
        .iter()
        .any(|word| cell.eq_ignore_ascii_case(word))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn marks_are_proven_only_by_cells_with_one_reading() {
        for (cell, mark) in [
            ("1,5", Some(DecimalMark::Comma)),
            ("0,510", Some(DecimalMark::Comma)),
            ("1.234,5", Some(DecimalMark::Comma)),
            ("1,234.5", Some(DecimalMark::Point)),
            ("1234.567", Some(DecimalMark::Point)),
            ("1,250", None),
            ("12", None),
            ("a,b", None),
        ] {
            assert_eq!(DecimalMark::proven_by(cell), mark, "{cell}");
        }
        assert!(DecimalMark::is_ambiguous("1,250") && !DecimalMark::is_ambiguous("1250"));
        assert_eq!(DecimalMark::Comma.parse("-1\u{a0}234,5"), Some(-1234.5));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(4000))]

        #[test]
        fn the_short_path_agrees_with_the_standard_library(cell in "-?[0-9.]{0,9}|[-0-9.,e x]{1,6}") {
            let text = format!("12345678;{cell}");
            let short = DecimalMark::Point.parse_short(text.as_bytes(), 9, text.len());
            let digits = cell.strip_prefix('-').unwrap_or(&cell);
            let plain = digits.len() <= 8 && digits.bytes().all(|b| b.is_ascii_digit() || b == b'.');
            prop_assert_eq!(short, cell.parse().ok().filter(|_| plain));
        }
    }
}
