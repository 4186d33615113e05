use crate::kernel::dispatch;
use fastrand::Rng;

use super::*;
use crate::conformance::text::{edited, reference_edits};
use crate::kernel::levels;

const ALL: [Edits; 5] = [Edits::Levenshtein, Edits::Indel, Edits::Osa, Edits::Damerau, Edits::Mismatches];

#[test]
fn a_pair_equals_the_reference_up_to_any_cutoff() {
    let (mut random, mut aligner) = (Rng::with_seed(1), Aligner::default());
    for case in 0..4000 {
        let alphabet = [&[1, 2][..], &[1, 2, 3, 4], &[1, 257, 65_537, 2, 258, 7, 8, 9]][case % 3];
        let length = random.usize(..[8, 12, 70, 140, 600][case % 5]);
        let a: Vec<u32> = (0..length).map(|_| *random.choice(alphabet).unwrap()).collect();
        let count = random.usize(..[4, 12, 2 * length + 1][case / 15 % 3]);
        let b = edited(&a, alphabet, count, &mut random);
        for edits in ALL {
            let expected = reference_edits(edits, &a, &b);
            for cutoff in [0, 1, expected.saturating_sub(1), expected, expected + 1, usize::MAX / 4] {
                let found = aligner.distance(edits, &a, &b, cutoff, &|| Ok(())).unwrap();
                assert_eq!(found.min(cutoff + 1), expected.min(cutoff + 1), "{edits:?} {cutoff} {a:?} {b:?}");
            }
        }
    }
}

#[test]
fn lanes_equal_the_reference_at_every_length_and_level() {
    let mut random = Rng::with_seed(2);
    for m in (0..70).chain([127, 128, 200, 254, 255]) {
        let alphabet = if m % 2 == 0 { &[0x11, 0x12, 0x21, 0xf2][..] } else { b"abcdefghijklmnopqrstuvwxyz" };
        let query: Vec<u8> = (0..m).map(|_| *random.choice(alphabet).unwrap()).collect();
        let mut masks = Vec::new();
        append_masks(&query, &mut masks);
        let lengths = [m, random.usize(m / 2..=m), random.usize(m..=(2 * m + 2).min(LANE_LENGTH))];
        for even in lengths.map(Some).into_iter().chain([None]) {
            let rows: Vec<u32> = (5..random.u32(6..80)).collect();
            let (mut bytes, mut starts) = (Vec::new(), vec![0; 6]);
            for _ in &rows {
                let mut item = edited(&query, alphabet, random.usize(..=m), &mut random);
                item.resize(even.unwrap_or_else(|| random.usize(..=lengths[2])), alphabet[0]);
                bytes.extend(item);
                starts.push(bytes.len() as u64);
            }
            bytes.extend([0; PADDING]);
            let items = even
                .map_or(Items::Uneven(&bytes, &starts), |length| Items::Even(Rows { bytes: &bytes, first: 5, length }));
            let edits = ALL.into_iter().filter(|&edits| edits != Edits::Mismatches || even == Some(m));
            for count in edits.map(Count::Edits).chain([Count::Unshared]) {
                let expected = rows.iter().map(|&row| {
                    let item = &bytes[starts[row as usize] as usize..starts[row as usize + 1] as usize];
                    let bound = match count {
                        Count::Unshared => (reference_edits(Edits::Indel, &query, item) + m.abs_diff(item.len())) / 2,
                        Count::Edits(edits) => reference_edits(edits, &query, item),
                    };
                    (row, bound.min(255) as u8)
                });
                let cutoff = if m % 3 == 0 { 1000 } else { m / 2 };
                let expected: Vec<_> = expected.filter(|found| usize::from(found.1) <= cutoff).collect();
                for (name, level) in levels() {
                    let mut found = Vec::new();
                    dispatch!(level, s => bound_rows(s, count, (&query, &masks), (items, &rows), cutoff, &mut found));
                    assert_eq!(found, expected, "{count:?}, {m} by {even:?}, {name}");
                }
            }
        }
    }
}
