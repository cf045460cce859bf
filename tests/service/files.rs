//! Each kind of file gives the same result however it was saved.

use meltwatch::emission::readings::{Block, ColumnNames, read_text};
use meltwatch::emission::{episodes, parts};
use meltwatch::error::Result;
use meltwatch::porosity::{Frame, labels, simulation};

pub type Reader = fn(&[u8]) -> Result<String>;

/// A clean file of each kind, and what is read from one, without line numbers.
pub const KINDS: [(&str, Reader); 6] = [
    (
        "1401.5,1402,1403\n1500,1800.25,1501\n1404,1405,1406.5\n",
        |file| Ok(format!("{:?}", Frame::decode(file, None)?.grid)),
    ),
    (
        "frame,label,pore_size_mm,layer\n7,1,0.25,3\n8,0,,4\n",
        |file| {
            Ok(labels::read(file)?
                .rows
                .iter()
                .map(|row| {
                    format!(
                        "{:?}",
                        (&row.frame, row.label, row.pore_size_mm, row.position)
                    )
                })
                .collect())
        },
    ),
    (
        "part,power_w,speed_mm_s,hatch_mm\n1,120.5,600,0.04\n2,150,800,0.1\n",
        |file| Ok(format!("{:?}", parts::read(file)?)),
    ),
    (
        "time_s,peak_c,length_mm\n0.15,1900.5,1.25\n0.3,1910,1.5\n",
        |file| {
            Ok(simulation::read(file)?
                .iter()
                .map(|row| format!("{:?}", (row.position, row.pool)))
                .collect())
        },
    ),
    (
        "part,layer,first_reading,last_reading\n1,3,100,900\n2,5,0,70\n",
        |file| Ok(format!("{:?}", episodes::read(file)?)),
    ),
    (
        "x_mm,y_mm,emission\n0.5,-1.25,801\n0.52,-1.25,870.5\n0.54,-1.25,865\n",
        |mut file| {
            let mut all = Block::default();
            let header = read_text(&mut file, &ColumnNames::default(), &mut |_, _, block| {
                all.extend(block, 0..block.len());
                Ok(())
            })?;
            Ok(format!("{:?}", (header.in_mm, all)))
        },
    ),
];

fn each_line(text: &str, change: impl Fn(&str) -> String) -> String {
    text.lines().map(|line| change(line) + "\n").collect()
}

/// Every combination of the habits that leave a file's meaning alone.
pub fn spellings(clean: &str) -> Vec<Vec<u8>> {
    let has_header = clean.starts_with(char::is_alphabetic);
    let reversed = each_line(clean, |line| Vec::from_iter(line.rsplit(',')).join(","));
    let mut all = Vec::new();
    for (separator, mark) in [(",", "."), (";", ","), (";", "."), ("\t", "."), ("\t", ",")] {
        for habits in 0..64 {
            let has = |habit: u32| habits >> habit & 1 == 1;
            let mut text = if has(0) && has_header {
                &reversed
            } else {
                clean
            }
            .replace(',', separator)
            .replace('.', mark);
            if has(1) {
                text = each_line(&text, |line| line.to_owned() + separator);
            }
            if has(2) {
                text = text.replace('\n', &format!("\n\n{}\n", separator.repeat(2)));
            }
            if has(3) {
                text = format!("Build report{separator}\n\n{text}");
            }
            text = if has(4) { text.to_uppercase() } else { text };
            text = if has(5) {
                text.replace('\n', "\r\n")
            } else {
                text
            };
            let marked = format!("\u{feff}{text}");
            all.extend([
                marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
                marked.into_bytes(),
                text.into_bytes(),
            ]);
        }
    }
    all
}

#[test]
fn every_habit_of_saving_gives_the_clean_result() {
    for (clean, read) in KINDS {
        let expected = read(clean.as_bytes()).unwrap();
        for file in spellings(clean) {
            assert_eq!(
                read(&file).as_ref(),
                Ok(&expected),
                "{:?}",
                String::from_utf8_lossy(&file).replace('\0', "")
            );
        }
    }
}

#[test]
fn labels_may_be_numbers_or_words() {
    let (clean, read) = KINDS[1];
    for (bad, good) in [("bad", "good"), ("Yes", "No"), ("TRUE", "FALSE")] {
        assert_eq!(
            read(
                clean
                    .replace(",1,", &format!(",{bad},"))
                    .replace(",0,", &format!(",{good},"))
                    .as_bytes()
            ),
            read(clean.as_bytes())
        );
    }
    assert_eq!(
        read(clean.replace(",1,", ",maybe,").as_bytes())
            .unwrap_err()
            .place
            .line,
        Some(2)
    );
}

#[test]
fn a_row_of_units_under_the_header_is_read_with_it() {
    for (kind, file) in [
        (
            2,
            "Part;Power;Speed;Hatch\n;[W];[m/s];[µm]\n1;120,5;0,6;40\n2;150;0,8;100\n",
        ),
        (
            3,
            "time,peak temperature,length\nms,°C,mm\n150,1900.5,1.25\n300,1910,1.5\n",
        ),
        (
            5,
            "x,y,emission\n(mm),(mm),(mV)\n0.5,-1.25,801\n0.52,-1.25,870.5\n0.54,-1.25,865\n",
        ),
    ] {
        let (clean, read) = KINDS[kind];
        assert_eq!(read(file.as_bytes()), read(clean.as_bytes()), "{file}");
    }
}

#[test]
fn a_workbooks_numbers_may_be_text_with_a_decimal_comma() {
    let read = |power: &str| {
        let mut workbook = rust_xlsxwriter::Workbook::new();
        let sheet = workbook
            .add_worksheet()
            .write_row(0, 0, ["part", "power_w", "speed_mm_s"])
            .unwrap();
        sheet
            .write_row(1, 0, ["1", power])
            .unwrap()
            .write(1, 2, 1.234)
            .unwrap();
        let part = parts::read(&workbook.save_to_buffer().unwrap())?
            .parts
            .remove(0)
            .parameters;
        Result::<_>::Ok((part.power_w, part.speed_mm_s))
    };
    assert_eq!(read("120,5"), Ok((120.5, 1.234)));
    assert_eq!(read("1,250.5"), Ok((1250.5, 1.234)));
    assert!(read("1,250").unwrap_err().detail.contains("thousands"));
}
