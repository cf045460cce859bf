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

    let gif = parse("GIF89a\0\n12\nxy\n13").unwrap_err();
    assert!(gif.detail.contains("found none"));

    let empty = parse("").unwrap_err();
    assert_eq!(empty.code, Code::InvalidFile);
}

/// The grid of a text that is accepted as a new frame, and the symbol of its unit.
fn accept(text: &str) -> Result<(Grid, Option<&'static str>)> {
    let parsed = TextGrid::parse(text.as_bytes())?;
    if let Some(objection) = parsed.objection {
        return Err(objection);
    }
    parsed.grid.check_is_frame()?;
    Ok((parsed.grid, parsed.unit.map(|unit| unit.symbol)))
}

/// The text of a grid with commas between its cells.
fn write(width: usize, height: usize, value: impl FnMut(usize, usize) -> f32) -> String {
    let mut text = String::new();
    for row in Grid::from_fn(width, height, value).rows() {
        let numbers: Vec<String> = row.iter().map(f32::to_string).collect();
        text += &(numbers.join(",") + "\n");
    }
    text
}

#[test]
fn commas_inside_numbers_do_not_split_them() {
    for (text, expected) in [
        (
            "950,\"1,650\"\n\"1,800\",980",
            [950.0, 1650.0, 1800.0, 980.0],
        ),
        ("\"1,650.5\",\"1,800\"\n0,0", [1650.5, 1800.0, 0.0, 0.0]),
        ("\"950,5\",\"1.650,25\"\n0,0", [950.5, 1650.25, 0.0, 0.0]),
        ("950,5 980,5\n960,5 970,5", [950.5, 980.5, 960.5, 970.5]),
        ("950,5 980,5\n960,5 0", [950.5, 980.5, 960.5, 0.0]),
        ("950,5 980,5\n0 1119,5", [950.5, 980.5, 0.0, 1119.5]),
        ("\"950,980\"\n\"960,970\"", [950.0, 980.0, 960.0, 970.0]),
    ] {
        let grid = parse(text).unwrap();
        assert_eq!((grid.width, &grid.values[..]), (2, &expected[..]), "{text}");
    }
}

#[test]
fn a_stated_unit_is_found_or_refused() {
    let rows = "1900,1910,1920\n1930,1940,1950\n";
    for (title, unit) in [
        ("Temperature in kelvin", Some("K")),
        ("Temp_K", Some("K")),
        ("Units = Temperature (F)", Some("°F")),
        ("TempF", Some("°F")),
        ("Температура (К)", Some("K")),
        ("Temperature in øF", Some("°F")),
        ("Temperature in °C of 640x1024 pixels", Some("°C")),
        ("NETD: 20 mK\nTemplate of 12/10/2025", None),
        ("K,K,K", Some("K")),
        ("V1 (°F),V2 (°F),V3 (°F)", Some("°F")),
        ("Ambient (K): 293\nUnit: °C", Some("°C")),
        ("Ambient: 20 °C\nTemperature [K]", Some("K")),
        ("Ambient: 20 °C", None),
        (
            "Camera K by Optics Inc.\nFocus: inf\nUnit: mm\nThreshold: 50 counts",
            None,
        ),
    ] {
        let found = accept(&format!("{title}\n{rows}")).map(|(_, unit)| unit);
        assert_eq!(found, Ok(unit), "{title}");
    }
    let below = accept(&format!("{rows}\nMax,1950\nUnit: K\n")).unwrap();
    assert_eq!((below.0.height, below.1), (2, Some("K")));
    let corner = accept("T [K],0,1\n0,1900,1910\n1,1920,1930").unwrap();
    assert_eq!(corner.1, Some("K"));
    let cells = accept("1900 K,1910 K\n0,1920K").unwrap();
    assert_eq!(cells.0.values, [1900.0, 1910.0, 0.0, 1920.0]);
    assert_eq!(cells.1, Some("K"));

    for (title, reason) in [
        ("Units = Counts", "not in °C"),
        ("Unit: 0.1 K", "not in °C"),
        ("Temperature (°R)", "not in °C"),
        ("T [mK]", "not in °C"),
        ("Temperature °C x10", "not in °C"),
        ("Temperature in 0.01 K", "not in °C"),
        ("T (K * 100)", "not in °C"),
        ("Radiance [W/(sr m2)]", "not in °C"),
        ("Max: 1950 K", "unclear"),
        ("Ambient (K): 293", "unclear"),
        ("Temperature in K\nTemperature in °F", "unclear"),
        ("1900 K,1910 K,1920 K", "only some cells"),
    ] {
        let detail = accept(&format!("{title}\n{rows}")).unwrap_err().detail;
        assert!(detail.contains(reason), "{title}: {detail}");
    }
}

#[test]
fn flir_exports_are_read() {
    let metadata = "File:,C:\\IR_0001.seq\n\nParameters:,Emissivity:,0.95\n\
                    ,Refl. temp.:,68.0 °F\n,Distance:,1.0 m\n\n";
    let first_row = "Frame 1,1900.5,1910,1920,1930\n";
    for second_row in [",1940,1950,1960,1970\n", "1940,1950,1960,1970\n"] {
        let frame = format!("{first_row}{second_row}");
        let (grid, unit) = accept(&format!("{metadata}{frame}")).unwrap();
        assert_eq!((grid.width, grid.height, grid.values[0]), (4, 2, 1900.5));
        assert_eq!(unit, Some("°F"));

        let two = format!("{frame}\n{}", frame.replace("Frame 1", "Frame 2"));
        assert!(parse(&two).unwrap_err().detail.contains("several grids"));
    }
}

#[test]
fn tables_and_joined_grids_are_not_frames() {
    let plain = write(4, 4, |x, y| (1400 + 7 * x + y) as f32);
    let numbered = write(5, 4, |x, y| if x == 0 { y } else { 1400 + x } as f32);
    let wide_table = write(10, 30, |x, y| {
        (y + 2) as f32 * [1.0, 0.01, 90.0][x % 3] + 5.0
    });
    for (text, reason) in [
        (
            write(3, 16, |x, y| [y % 4, y / 4, 1500][x] as f32),
            "only 3 values",
        ),
        (write(4, 500, |x, y| (800 + x + y) as f32), "only 4 values"),
        (format!("x,y,z,temp\n{plain}"), "names its columns"),
        (format!("# scanner.id = 1\n{plain}"), "Aconity"),
        ("7,1\n8,0\n".to_owned(), "only 0 and 1"),
        (
            "-1000 2000 860 860\n-1010 2000 NaN NaN".to_owned(),
            "absolute zero",
        ),
        (
            "1000 2000 860 860\n1010 2000 861 861".to_owned(),
            "one reading twice",
        ),
        (wide_table, "different quantities"),
        (format!("{plain}\n{plain}"), "blank lines"),
        (format!("{plain}Second frame\n{plain}"), "between its rows"),
        (
            format!("0,1,2,3\n{plain}").repeat(2),
            "header row is repeated",
        ),
        (numbered.repeat(2), "start again"),
        ("1400,1500,,1400,1500\n".repeat(2), "empty column"),
    ] {
        let detail = accept(&text).unwrap_err().detail;
        assert!(detail.contains(reason), "{reason}: {detail}");
    }
}

#[test]
fn a_short_last_line_does_not_turn_the_rows_into_titles() {
    let rows = write(12, 5, |x, y| (1400 + 7 * x * y % 90) as f32);
    for ending in ["14", "Checksum:\n48213", "12 5"] {
        let error = accept(&format!("{}\n{ending}", rows.trim_end())).unwrap_err();
        assert!(error.detail.contains("has 12 values"), "{error}");
    }
}

#[test]
fn small_thin_and_blank_frames_are_frames() {
    let sizes = [
        (1, 1),
        (4, 4),
        (8, 8),
        (4, 16),
        (24, 32),
        (256, 1),
        (16, 400),
    ];
    for (width, height) in sizes {
        let pool = |x: usize, y: usize| {
            let distance = x.abs_diff(width / 2) + y.abs_diff(height / 2);
            1900_usize.saturating_sub(200 * distance).max(25) as f32
        };
        let noise = |x: usize, y: usize| ((x * x * 7 + y * y * 5 + x * y + 2) % 3) as f32;
        for text in [
            write(width, height, pool),
            write(width, height, pool).replace('\n', "\n\n"),
            write(width, height, noise),
            write(width, height, |_, _| 0.0),
        ] {
            let (grid, _) = accept(&text).unwrap();
            assert_eq!((grid.width, grid.height), (width, height));
        }
    }
    assert!(accept("A,B,C\n1400,1500,1600").is_ok());
}

/// Mostly numbers that the fast path takes, and now and then one that is too long for it.
fn cell() -> impl Strategy<Value = u32> {
    prop_oneof![
        60 => 2_u32..10,
        300 => 2_u32..10_000,
        1 => 10_000_u32..70_000,
    ]
}

/// Numbers of up to eight characters, and now and then a longer one.
fn short_decimal() -> impl Strategy<Value = String> {
    prop_oneof![
        200 => "[1-9][0-9]{0,3}\\.[0-9]{1,2}",
        50 => "[1-9][0-9]{0,7}",
        50 => "[0-9]\\.[0-9]{4,6}",
        1 => "[1-9][0-9]{3}\\.[0-9]{4}",
    ]
}

#[test]
fn a_second_decimal_mark_is_refused_at_any_place_in_a_row() {
    for column in 0..40 {
        let mut rows = vec![vec!["1500.25"; 40]; 4];
        rows[2][column] = "15.0.25";
        let lines: Vec<String> = rows.iter().map(|row| row.join(",")).collect();

        let error = parse(&lines.join("\n")).unwrap_err();
        assert!(error.detail.contains("15.0.25"), "{column}: {error}");
    }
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
    fn short_decimals_are_rounded_as_the_standard_library_does(
        width in prop_oneof![9_usize..30, Just(300)],
        cells in prop::collection::vec(short_decimal(), 900),
        (separator, mark) in prop_oneof![Just((",", ".")), Just((";", ",")), Just(("\t", "."))],
    ) {
        // The first cell of each row proves the mark.
        let cell = |x: usize, y: usize| if x == 0 { "1500.25" } else { &cells[y * width + x] };
        let height = cells.len() / width;

        let mut text = String::new();
        for y in 0..height {
            let numbers: Vec<String> = (0..width).map(|x| cell(x, y).replace('.', mark)).collect();
            text += &(numbers.join(separator) + "\n");
        }
        let grid = Grid::from_fn(width, height, |x, y| cell(x, y).parse().unwrap());
        prop_assert_eq!(parse(&text), Ok(grid));
    }

    #[test]
    fn quoted_thousands_read_back(width in 2_usize..20, cells in prop::collection::vec(cell(), 60)) {
        let grouped = |&cell: &u32| match cell {
            ..1000 => cell.to_string(),
            _ => format!("\"{},{:03}\"", cell / 1000, cell % 1000),
        };
        let mut text = String::new();
        for row in cells.chunks_exact(width) {
            let numbers: Vec<String> = row.iter().map(grouped).collect();
            text += &(numbers.join(",") + "\n");
        }
        let grid = Grid::from_fn(width, cells.len() / width, |x, y| cells[y * width + x] as f32);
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

#[test]
fn a_flir_label_adds_no_column_to_whole_numbers() {
    let row = ",1400,1750,1402,1403".repeat(10);
    let text = format!("Frame 1{}", format!("{row}\n").repeat(40));

    let grid = Grid::parse(text.as_bytes()).unwrap();
    assert_eq!((grid.width, grid.height, grid.values[0]), (40, 40, 1400.0));
}

#[test]
fn coordinates_are_not_taken_for_pixels() {
    let pixels = "1400,1750,1402,1403,1500,1900,1402,1403\n".repeat(8);
    let objection = |text: &str| TextGrid::parse(text.as_bytes()).unwrap().objection;

    assert_eq!(objection(&pixels), None);
    for axis in [
        "100,101,102,103,104,105,106,107",
        "0,0.25,0.5,0.75,1,1.25,1.5,1.75",
    ] {
        let error = objection(&format!("{axis}\n{pixels}")).unwrap();
        assert!(error.detail.contains("coordinates"), "{error}");
    }
}

#[test]
fn decimal_commas_between_commas_are_refused() {
    for row in ["1400,5,1401,5,0,0\n", "25,25,1401,75,1650,00\n"] {
        let error = accept(&row.repeat(4)).unwrap_err();
        assert!(error.detail.contains("decimals of the one before"), "{row}");
    }
    let falling = write(8, 8, |x, y| (900 - 9 * x * x - y) as f32);
    assert_eq!(accept(&falling).unwrap().0.width, 8);
}
