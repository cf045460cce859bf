use proptest::prelude::*;

use super::*;
use crate::testing::{Trace, trace};

fn kept(block: &Block, chunk: usize) -> Vec<bool> {
    let (mut cleaner, mut kept) = (Cleaner::default(), Vec::new());
    for start in (0..block.len()).step_by(chunk) {
        let (mut piece, end) = (Block::default(), block.len().min(start + chunk));
        piece.extend(block, start..end);
        cleaner.push(&piece, false, &mut |_, range, first, fate| {
            assert_eq!(first as usize + range.start, kept.len());
            kept.extend(range.map(|_| fate == Fate::Kept));
        });
        assert!(end - kept.len() <= LOOK_AHEAD);
        cleaner = serde_json::from_slice(&serde_json::to_vec(&cleaner).unwrap()).unwrap();
    }
    cleaner.push(&Block::default(), true, &mut |_, range, _, fate| {
        kept.extend(range.map(|_| fate == Fate::Kept))
    });
    kept
}

fn agreement(shape: Trace) -> f64 {
    let (block, truth) = trace(shape);
    let kept = kept(&block, 100_000);
    assert_eq!(kept.len(), truth.len());
    kept.iter()
        .zip(&truth)
        .filter(|(kept, on)| kept == on)
        .count() as f64
        / truth.len() as f64
}

#[test]
fn machines_that_behave_otherwise_are_cleaned_too() {
    let usual = Trace::default();
    for (name, shape, least) in [
        ("usual", usual, 0.99),
        ("no parked start", Trace { parked: 0, ..usual }, 0.99),
        (
            "levels that drift past each other",
            Trace {
                drift: 150.0,
                ..usual
            },
            0.99,
        ),
        (
            "a faint beam",
            Trace {
                contrast: 45.0,
                ..usual
            },
            0.98,
        ),
        (
            "a bright beam",
            Trace {
                contrast: 900.0,
                ..usual
            },
            0.99,
        ),
        (
            "no noise",
            Trace {
                noise: 0.0,
                jitter: 0.0,
                ..usual
            },
            0.99,
        ),
        (
            "coarse coordinates",
            Trace {
                step: 2.0,
                jitter: 0.4,
                ..usual
            },
            0.99,
        ),
        (
            "jitter as large as the steps",
            Trace {
                step: 2.0,
                jitter: 5.0,
                ..usual
            },
            0.98,
        ),
        (
            "a long run-in",
            Trace {
                run_in: 120,
                ..usual
            },
            0.98,
        ),
        (
            "turns without slowing",
            Trace {
                turn: 0,
                run_in: 30,
                ..usual
            },
            0.98,
        ),
        ("short lines", Trace { line: 120, ..usual }, 0.97),
        (
            "readings that were cleaned already",
            Trace {
                parked: 0,
                turn: 0,
                run_in: 0,
                drift: 150.0,
                ..usual
            },
            0.999,
        ),
    ] {
        let agreement = agreement(shape);
        assert!(agreement >= least, "{name}: {agreement}");
    }
}

#[test]
fn a_dip_in_the_middle_of_a_line_is_kept() {
    let (mut block, truth) = trace(Trace::default());
    let middle = (5000..truth.len())
        .find(|&i| truth[i - 300..i + 300].iter().all(|&on| on))
        .unwrap();
    block.value[middle..middle + 40].fill(800.0);
    assert!(
        kept(&block, 100_000)[middle - 50..middle + 90]
            .iter()
            .all(|&kept| kept)
    );
}

proptest! {
    #![proptest_config(crate::testing::seeded(12))]

    #[test]
    fn chunks_change_nothing(chunk in 1_usize..700, length in prop_oneof![0_usize..60, 2000_usize..3000]) {
        let mut block = Block::default();
        block.extend(&trace(Trace { line: 200, ..Trace::default() }).0, 0..length);
        let whole = kept(&block, 100_000);
        prop_assert_eq!(whole.len(), length);
        prop_assert_eq!(kept(&block, chunk), whole);
    }
}
