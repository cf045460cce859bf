use proptest::prelude::*;

use super::*;

fn parse(text: &str) -> Result<Grid> {
    Grid::parse(text.as_bytes())
}

#[test]
fn every_dialect_gives_the_same_grid() {
    let values = vec![
        1200.5, 0.0, 1300.0, 1400.0, 1500.0, 1600.25, 1700.0, 1800.0, 1900.5,
    ];
    let expected = Grid {
        width: 3,
        height: 3,
        values,
    };
    let plain = "1200.5,0,1300\n1400,1500,1600.25\n1700,1800,1900.5\n";
    let utf16: Vec<u8> = format!("\u{feff}{plain}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_eq!(Grid::parse(&utf16).unwrap(), expected);
    for text in [
        plain.trim_end(),
        &format!("\u{feff}{plain}"),
        &plain.replace('\n', "\r\n"),
        &plain.replace('\n', "\r"),
        &plain.replace('\n', ",\n\n"),
        &plain.replace(',', "\t"),
        &plain.replace(',', "   "),
        &plain.replace(',', ", "),
        &plain.replace(",0,", ",NaN,"),
        &plain.replace(',', ";").replace('.', ","),
        &format!("Pyrometer export\nExposure,2\n,,\nV1,V2,V3\n{plain}"),
        &format!("0,1,2\n{plain}"),
        ",0,1,2\n0,1200.5,,1300\n1,1400,1500,1600.25\n2,1700,1800,1900.5",
        "\"row\",\"1\",\"2\",\"3\"\n\"1\",1200.5,0,1300\n\
         \"2\",1400,1500,1600.25\n\"3\",1700,1800,1900.5",
        "0,1200.5,0,1300\n1,1400,1500,1600.25\n2,1700,1800,1900.5",
    ] {
        assert_eq!(parse(text).as_ref(), Ok(&expected), "{text:?}");
    }
}

#[test]
fn faults_name_their_line() {
    let error = parse("1200,1300,1400\r\n\r\n1200,13o0,1400\r\n1200,1300,1400").unwrap_err();
    assert_eq!(
        error.to_string(),
        "line 3: \"13o0\" in column 2 is not a finite number"
    );

    let bad_first_row = parse("12x0,1300,1400\n1200,1300,1400").unwrap_err();
    assert_eq!(bad_first_row.place.line, Some(1));

    let short_row = parse("1200,1300,1400\n1200,13").unwrap_err();
    assert_eq!(short_row.place.line, Some(2));

    let ambiguous = parse("1,200;1,300\n1,400;1,500").unwrap_err();
    assert!(ambiguous.detail.contains("thousands"));

    let empty = parse("").unwrap_err();
    assert_eq!(empty.code, Code::InvalidFile);
}

/// Mostly numbers that the fast path takes, and now and then one that is too long for it.
fn cell() -> impl Strategy<Value = u32> {
    prop_oneof![
        60 => 2_u32..10,
        300 => 2_u32..10_000,
        1 => 10_000_u32..70_000,
    ]
}

proptest! {
    #![proptest_config(crate::testing::seeded(300))]

    #[test]
    fn written_grids_read_back(
        width in 1_usize..90,
        cells in prop::collection::vec(cell(), 400),
        ending in "\r?\n",
        divisor in prop_oneof![Just(1.0), Just(0.8), Just(-7.0)],
    ) {
        let height = cells.len() / width;
        let grid = Grid::from_fn(width, height, |x, y| cells[y * width + x] as f32 / divisor);

        let mut text = String::new();
        for row in grid.rows() {
            let numbers: Vec<String> = row.iter().map(f32::to_string).collect();
            text += &numbers.join(",");
            text += &ending;
        }
        prop_assert_eq!(parse(&text), Ok(grid));
    }

    #[test]
    fn any_text_gives_a_whole_grid_or_an_error(text in "[-0-9,;.\n\r\" é\t]{0,300}") {
        if let Ok(grid) = parse(&text) {
            prop_assert!(grid.width > 0);
            prop_assert_eq!(grid.values.len(), grid.width * grid.height);
        }
    }
}
