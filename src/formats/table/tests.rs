use super::*;

const PART: ColumnSpec = ColumnSpec {
    name: "part",
    stems: &["part"],
    units: units::NONE,
};
const HEIGHT: ColumnSpec = ColumnSpec {
    name: "height_mm",
    stems: &["height"],
    units: units::MM,
};

fn heights(bytes: impl AsRef<[u8]>) -> Result<Vec<Option<f64>>> {
    let table = Table::read(bytes.as_ref(), &[&PART, &HEIGHT])?;
    let height = table.find(&HEIGHT)?;
    table.rows().map(|row| row.number(height)).collect()
}

#[test]
fn every_dialect_gives_the_same_numbers() {
    for text in [
        "part,height_mm\na,1.5\nb,\nc,1250",
        "Build 7\r\n\r\nHeight (mm);PART;\r\n1,5;a;\r\n;;\r\nN/A;b;\r\n1.250;c;\r\n",
        "\u{feff}Part\tHeight [µm]\na\t1500\nb\nc\t1250000",
        "part,height\na,\"1,5\"\nb,\npart,height\nc,1250",
    ] {
        assert_eq!(
            heights(text),
            Ok(vec![Some(1.5), None, Some(1250.0)]),
            "{text:?}"
        );
    }
}

#[test]
fn a_workbook_is_searched_sheet_by_sheet() {
    let mut workbook = rust_xlsxwriter::Workbook::new();
    workbook.add_worksheet().write(0, 0, "Notes").unwrap();
    let sheet = workbook.add_worksheet();
    sheet.write_row(2, 1, ["Part", "Height (cm)"]).unwrap();
    sheet.write_row(3, 1, [7.0, 1.125]).unwrap();

    let file = workbook.save_to_buffer().unwrap();
    assert_eq!(heights(file), Ok(vec![Some(11.25)]));
}

#[test]
fn unclear_tables_are_refused_with_the_place_and_the_reason() {
    for (text, message) in [
        (
            "part;height\n\na;1,250",
            "line 3, height: \"1,250\" may have decimals or grouped thousands",
        ),
        ("part,height\na,1,5", "line 2: this row has more cells"),
        (
            "part,height\r\na,1\r\nb,tall",
            "line 3, height: \"tall\" is not a number",
        ),
        (
            "part,height (ft)\na,1",
            "line 1, height (ft): the unit is none of",
        ),
        ("part,height,Height\na,1,2", "line 1, height_mm: both"),
        (
            "part,width\na,1",
            "no row names the columns that this table needs: part, height_mm",
        ),
    ] {
        let error = heights(text).unwrap_err().to_string();
        assert!(error.starts_with(message), "{error}");
    }
}
