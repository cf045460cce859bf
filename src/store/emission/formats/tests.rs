//! The layouts are spelled out here a second time, so that no change to a struct can move them unnoticed.

use proptest::prelude::*;

use super::*;
use crate::emission::alarms::{AlarmCause, AlarmKind, Band, Check, Profile, Signal};
use crate::emission::stream::StreamState;
use crate::emission::{Forecast, Section, SectionPosition, Statistics};

fn floats(values: impl IntoIterator<Item = f32>) -> Vec<u8> {
    values.into_iter().flat_map(f32::to_le_bytes).collect()
}

fn counting(count: u8) -> Vec<u8> {
    floats((1..=count).map(f32::from))
}

fn counted_forecast() -> Forecast {
    let from = |first: f32| Statistics::from_array(std::array::from_fn(|i| first + i as f32));
    Forecast {
        statistics: from(1.0),
        low: from(7.0),
        high: from(13.0),
    }
}

#[test]
fn sections_of_both_formats_keep_their_layouts() {
    let bytes = [
        counting(9),
        10_u32.to_le_bytes().into(),
        11_u32.to_le_bytes().into(),
    ]
    .concat();
    let section = Section {
        statistics: Statistics {
            mean: 1.0,
            std: 2.0,
            min: 3.0,
            max: 4.0,
            q1: 5.0,
            q3: 6.0,
        },
        place: Some(SectionPosition {
            x_mm: 7.0,
            y_mm: 8.0,
            scan_angle_deg: 9.0,
        }),
        first_reading: 10,
        last_reading: 11,
        dark: 0.0,
    };
    assert_eq!(sections::read(1, &bytes).unwrap(), [section]);

    let second = [bytes, floats([12.0])].concat();
    let section = Section {
        dark: 12.0,
        ..section
    };
    assert_eq!(sections::read(2, &second).unwrap(), [section]);
    assert_eq!(sections::write(&[section]), second);
    let nowhere = Section {
        place: None,
        ..section
    };
    assert_eq!(
        sections::read(2, &sections::write(&[nowhere])).unwrap(),
        [nowhere]
    );
}

#[test]
fn checks_of_both_formats_keep_their_layouts() {
    let first = [
        counting(20),
        1_u32.to_le_bytes().into(),
        7_i32.to_le_bytes().into(),
    ]
    .concat();
    let expected = Check {
        next: Some(counted_forecast()),
        next_crosses_layers: true,
        model_version: Some(7),
        ewma: Some(19.0),
        limit: Some(20.0),
        alarm: Some(Signal {
            kind: AlarmKind::Hot,
            cause: AlarmCause::Forecast,
            value: 19.0,
            limit: 20.0,
        }),
        ..Check::default()
    };
    assert_eq!(checks::read(1, &first).unwrap(), [expected]);

    let second = [counting(28), 7_i32.to_le_bytes().into(), vec![3, 9, 0, 0]].concat();
    let expected = Check {
        expected: Some(Band {
            mean: 19.0,
            low: 20.0,
            high: 21.0,
        }),
        next_expected: Some(22.0),
        offset: Some(23.0),
        next_crosses_layers: false,
        ewma: Some(24.0),
        limit: Some(25.0),
        score: Some(26.0),
        alarm: Some(Signal {
            kind: AlarmKind::Sensor,
            cause: AlarmCause::Saturated,
            value: 27.0,
            limit: 28.0,
        }),
        ..expected
    };
    assert_eq!(checks::read(2, &second).unwrap(), [expected]);
    assert_eq!(checks::write(&[expected]), second);
    assert_eq!(
        checks::read(2, &checks::write(&[Check::default()])).unwrap(),
        [Check::default()]
    );
}

#[test]
fn unknown_formats_and_torn_records_are_refused() {
    let errors = [
        sections::read(3, &[]).map(drop),
        sections::read(1, &[0; 43]).map(drop),
        checks::read(3, &[]).map(drop),
        documents::read::<StreamState>(b"\x03{}").map(drop),
        documents::read::<Option<Profile>>(b"\x02null").map(drop),
    ];
    assert_eq!(
        errors.map(|outcome| outcome.unwrap_err().code),
        [Code::Damaged; 5]
    );
}

proptest! {
    #![proptest_config(crate::testing::seeded(50))]

    #[test]
    fn a_stream_that_is_stored_between_chunks_reads_the_same(cut in 0_usize..60) {
        let text = b"area;layer\n1;4\nNaN;4\n2,5;4\n3;4\n";
        let names = crate::emission::readings::ColumnQuery { column: Some("emission=area".into()) }.names().unwrap();
        let mut state = StreamState::new(names);
        let mut frames = Vec::new();
        let (first, second) = text.split_at(cut.min(text.len()));
        for (bytes, ends) in [(first, false), (second, true)] {
            state = documents::read(&documents::write(&state).unwrap()).unwrap();
            state.parser.skips_bad_rows = true;
            frames.extend(state.parse(bytes, "1", 4, ends).unwrap());
        }
        let values: Vec<f32> = crate::emission::readings::packed::blocks(&frames).flat_map(|block| block.unwrap().value).collect();
        prop_assert_eq!((values, state.parser.skipped.count), (vec![1.0, 2.5, 3.0], 1));
    }
}
