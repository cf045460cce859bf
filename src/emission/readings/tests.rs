use proptest::prelude::*;

use super::*;

fn read_in_chunks(text: &[u8], size: usize) -> Result<(Header, Vec<(Owner, Block)>)> {
    let (mut parser, mut blocks) = (Parser::default(), Vec::<(Owner, Block)>::new());
    let mut sink = |_: &Header, owner: &Owner, block: &Block| {
        if blocks.last().is_none_or(|last| last.0 != *owner) {
            blocks.push((owner.clone(), Block::default()));
        }
        blocks.last_mut().unwrap().1.extend(block, 0..block.len());
        Ok(())
    };
    text.chunks(size)
        .try_for_each(|chunk| parser.feed(chunk, &mut sink))?;
    parser.finish(&mut sink)?;
    Ok((parser.header, blocks))
}

fn read(text: &str) -> Result<(Header, Vec<(Owner, Block)>)> {
    read_in_chunks(text.as_bytes(), 1 << 20)
}

#[test]
fn every_dialect_gives_the_same_readings() {
    let rows = |row: fn(i32) -> String| (0..30).map(row).collect::<String>();
    let plain = rows(|i| format!("{} {i} {v} {v}\n", i - 1000, v = 800 + i));
    let (header, expected) = read(&plain).unwrap();
    assert_eq!(
        (header, expected[0].1.x[29], expected[0].1.value[29]),
        (Header::default(), -971.0, 829.0)
    );

    let (header, found) = read(&format!(
        "# scanner.id = 1\n# scanner.x_field_size = 400.000000 mm\n{plain}"
    ))
    .unwrap();
    assert_eq!((header.bits_per_mm, &found), (Some(2621.435), &expected));
    for text in [
        plain.replace('\n', "\r\n"),
        plain.replace('\n', "\r"),
        plain.replace('\n', " \n\n").replace(' ', "  "),
        plain.replace(' ', "\t"),
        format!("\u{feff}{}", plain.trim_end()),
        format!(
            "Layer 3\n\nIntensity (mV);note;Y;X;\n{}",
            rows(|i| format!("{},0;\"a;b\";{i};{};\n", 800 + i, i - 1000))
        ),
    ] {
        for size in [1, 7, 1 << 20] {
            assert_eq!(
                read_in_chunks(text.as_bytes(), size),
                Ok((Header::default(), expected.clone())),
                "{text}"
            );
        }
    }

    let preamble = "VERSION .7\nFIELDS t x y z intensity sensor1 sensor2 sensor3 status controller\nSIZE 4 4 4 4 4 4 4 4 4 4\n30\n";
    let (_, found) = read(
        &(preamble.to_owned()
            + &rows(|i| format!("{i} {} {i} 0 {} 1 2 3 {} 0\n", i - 1000, 800 + i, i % 2))),
    )
    .unwrap();
    assert_eq!(
        found[0].1,
        Block {
            status: [0.0, 1.0].repeat(15),
            ..expected[0].1.clone()
        }
    );
}

#[test]
fn a_table_says_whose_readings_they_are() {
    let rows: String = (0..40)
        .map(|i| format!("0{},{},{i}.5,2,900\n", i / 20, i / 10))
        .collect();
    let (header, blocks) = read(&format!("part,layer,x_mm,y_mm,emission\n{rows}")).unwrap();
    let owners: Vec<_> = blocks
        .iter()
        .map(|(owner, block)| {
            (
                owner.part.as_deref().unwrap(),
                owner.layer.unwrap(),
                block.len(),
            )
        })
        .collect();
    assert!(header.in_mm);
    assert_eq!(
        owners,
        [("0", 0, 10), ("0", 1, 10), ("1", 2, 10), ("1", 3, 10)]
    );
}

#[test]
fn a_bad_line_is_named_and_an_unfinished_one_is_not() {
    let good = "145002 50355 853 853\n".repeat(20);
    for bad in [
        "1 2 3",
        "1 2 3 4 5",
        "1 2 3 x",
        "1 2 nan nan",
        "1 2 1e30 1",
        "1 2- 3 3",
        "#DIV/0! 2 3 3",
    ] {
        assert_eq!(
            read(&format!("{good}{bad}\n{good}"))
                .unwrap_err()
                .place
                .line,
            Some(21),
            "{bad}"
        );
    }
    assert_eq!(
        read(&format!("145002 5o355 853 853\n{good}"))
            .unwrap_err()
            .place
            .line,
        Some(1)
    );
    assert_eq!(
        read("time,x,y,heat\n0,1,2,800\n").unwrap_err().place.line,
        Some(2)
    );
    assert!(
        read("x,y,emission\n1,2,\"1,250\"\n")
            .unwrap_err()
            .detail
            .contains("thousands")
    );
    let (header, blocks) = read(&format!("{good}1450")).unwrap();
    assert!(header.cut_short && blocks[0].1.len() == 20);
}

fn read_named(text: &str, column: &str) -> Result<(Header, Block)> {
    let names = ColumnQuery {
        column: Some(column.into()),
    }
    .names()?;
    let mut whole = Block::default();
    let header = read_text(&mut text.as_bytes(), &names, &mut |_, _, block| {
        whole.extend(block, 0..block.len());
        Ok(())
    })?;
    Ok((header, whole))
}

#[test]
fn a_named_column_needs_no_positions() {
    let rows = |row: fn(i32) -> String| (0..300).map(row).collect::<String>();
    let expected = Block {
        value: (0..300_u16).map(f32::from).collect(),
        ..Block::default()
    };
    for text in [
        format!("layer,area_px\n{}", rows(|i| format!("7,{i}\n"))),
        format!(
            "Build 5\nrate;frames\n2000;300\n\n AREA_PX ;Signal\r\n{}",
            rows(|i| format!("{i},0;9\r\n"))
        ),
        format!("area_px\n{}", rows(|i| format!("{i}\n"))),
        format!("area_px\n{}", rows(|i| format!("{i},0\n"))),
        format!("frame\tarea_px\n{}", rows(|i| format!("1\t{i}\n"))),
    ] {
        let (header, block) = read_named(&text, "emission=area_px").unwrap();
        assert!(header.lacks_positions && block == expected, "{text}");
    }
}

#[test]
fn named_positions_keep_their_units() {
    let (header, block) = read_named(
        "Pos A (µm),b_um,glow\n1500,-250,7\n",
        "x=pos a (µm); y=b_um; emission=glow",
    )
    .unwrap();
    assert_eq!(
        (header.in_mm, block.x[0], block.y[0], block.value[0]),
        (true, 1.5, -0.25, 7.0)
    );
}

#[test]
fn a_column_that_cannot_be_found_is_named_with_the_headings_that_exist() {
    for (text, column, message) in [
        (
            "layer,area_px\n1,5\n",
            "",
            "\"layer\", \"area_px\" is known as this column; name it with --column",
        ),
        (
            "signal,area_px\n1,5\n",
            "emission=area",
            "no column is headed \"area\"; the headings are \"signal\", \"area_px\"",
        ),
        (
            "u,v,emission\n1,5,7\n",
            "x=u;y=w",
            "no column is headed \"w\"",
        ),
        ("x,v,emission\n1,5,7\n", "", "only one of x and y"),
        (
            "u (ft),v (ft),emission\n1,5,7\n",
            "x=u (ft);y=v (ft)",
            "the unit is none of",
        ),
        ("1 2 3 3\n", "emission=area", "has no headings"),
        ("", "glow=area", "must be ROLE=HEADING"),
        ("", "x=a;y=a", "twice"),
    ] {
        let error = read_named(text, column).unwrap_err();
        assert!(error.detail.contains(message), "{error}");
    }
}

#[test]
fn bad_rows_can_be_skipped_and_counted() {
    let good = "145002 50355 853 853\n".repeat(20);
    let text = format!(
        "{good}1 2 nan nan\n{good}14 5{}\n{good}1450",
        "\0".repeat(200_000)
    );
    for size in [100, 1 << 20] {
        let mut parser = Parser::default();
        parser.skips_bad_rows = true;
        let mut readings = 0;
        let mut sink = |_: &Header, _: &Owner, block: &Block| {
            readings += block.len();
            Ok(())
        };
        text.as_bytes()
            .chunks(size)
            .try_for_each(|chunk| parser.feed(chunk, &mut sink))
            .unwrap();
        parser.finish(&mut sink).unwrap();
        assert_eq!(
            (
                readings,
                parser.skipped.count,
                parser.skipped.first.unwrap().place.line
            ),
            (60, 3, Some(21))
        );
    }
}

fn column() -> impl Strategy<Value = Vec<f32>> {
    prop_oneof![
        prop::collection::vec((-600_000..600_000).prop_map(|whole| whole as f32), 50),
        prop::collection::vec(-9e8_f32..9e8, 50),
        Just(vec![7.0; 50])
    ]
}

proptest! {
    #![proptest_config(crate::testing::seeded(200))]

    #[test]
    fn chunks_change_nothing(rows in prop::collection::vec("-?[0-9]{1,7} -?[0-9]{1,6}(\\.[0-9]{1,4})? [0-9]{3} [0-9]{3}\r?\n", 1..40), size in 1_usize..200) {
        let text = rows.concat();
        let whole = read(&text).unwrap();
        prop_assert_eq!(&read_in_chunks(text.as_bytes(), size).unwrap(), &whole);
        let ys: Vec<f32> = rows.iter().map(|row| row.split(' ').nth(1).unwrap().parse::<f64>().unwrap() as f32).collect();
        prop_assert_eq!(&whole.1[0].1.y, &ys);
    }

    #[test]
    fn long_files_of_whole_numbers_read_as_they_do_byte_by_byte(
        rows in prop::collection::vec("(-?[0-9]{1,6};){3}[012]\r?\n", 1..400),
        fault in prop::option::of((any::<prop::sample::Index>(), "[-;\r\n0x.]{1,3}")),
    ) {
        let mut text = format!("x_bits;y_bits;value;status\n{}", rows.concat());
        fault.inspect(|(place, bytes)| text.insert_str(27 + place.index(text.len() - 27), bytes));
        prop_assert_eq!(read(&text), read_in_chunks(text.as_bytes(), 1));
    }

    #[test]
    fn any_text_gives_whole_readings_or_an_error(text in "(x,y,value\n|1 2 3 4\n|[-0-9 ,;.\"#é\r\n]){0,120}") {
        for (_, block) in read(&text).map(|read| read.1).unwrap_or_default() {
            prop_assert!(block.x.len() == block.len() && block.y.len() == block.len());
        }
    }

    #[test]
    fn packing_loses_nothing(x in column(), y in column(), value in column(), damage in any::<(usize, u8)>()) {
        let (block, mut frames) = (Block { x, y, value, status: Vec::new() }, Vec::new());
        packed::append(&block, &mut frames).unwrap();
        prop_assert_eq!(packed::blocks(&frames).collect::<Result<Vec<_>>>().unwrap(), [block]);
        let at = damage.0 % frames.len();
        frames[at] = damage.1;
        prop_assert!(packed::blocks(&frames).flatten().all(|block| block.x.len() == block.len()));
    }
}
