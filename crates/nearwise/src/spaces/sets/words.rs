//! Bit strings as rows of words.

use std::ops::Range;

use fearless_simd::Simd;
use zerocopy::IntoBytes;

use super::Members;
use super::codes::Form;
use crate::kernel::{SetBits, prefetch};
use crate::search::{Batch, Item};
use crate::store::{Array, Row, reserved};
use crate::tuned::bit_slices::Page;

pub struct Words {
    pub(super) bits: usize,
    pub(super) form: Form,
    pub(super) width: usize,
    pub(super) rows: usize,
    pub(super) words: Array<u64>,
}

impl Words {
    #[inline(always)]
    pub(super) fn get(&self, row: Row) -> &[u64] {
        &self.words[row as usize * self.width..][..self.width]
    }
}

impl Batch for Words {
    fn pick(&self, rows: &[Row]) -> Self {
        let mut words = reserved(rows.len() * self.width);
        match self.width {
            1 => words.extend(rows.iter().map(|&row| self.words[row as usize])),
            _ => rows.iter().for_each(|&row| words.extend_from_slice(self.get(row))),
        }
        Self { rows: rows.len(), words: words.into(), ..*self }
    }

    fn count(&self) -> usize {
        self.rows
    }
}

impl Members for Words {
    #[inline(always)]
    fn size(&self, row: Row) -> u32 {
        self.shared(row, self, row)
    }

    #[inline(always)]
    fn shared(&self, row: Row, other: &Self, other_row: Row) -> u32 {
        if self.width == 1 {
            return (self.words[row as usize] & other.words[other_row as usize]).count_ones();
        }
        let (own, other, mut count) = (self.get(row), &other.get(other_row)[..self.width], 0);
        for at in 0..self.width {
            count += u64::from((own[at] & other[at]).count_ones());
        }
        count as u32
    }

    #[inline(always)]
    fn warm<S: Simd>(&self, simd: S, row: Row) {
        for line in 0..self.width.min(32).div_ceil(8) {
            prefetch(simd, &self.words, row as usize * self.width + 8 * line);
        }
        prefetch(simd, &self.words, (row as usize + 1) * self.width - 1);
    }

    fn row_work(&self) -> u64 {
        4 + self.width as u64
    }

    fn features(&self) -> usize {
        64 * self.width
    }

    fn each_feature(&self, row: Row, _: usize, mut each: impl FnMut(usize)) {
        for (at, &word) in self.get(row).iter().enumerate() {
            SetBits(word).for_each(|bit| each(64 * at + bit));
        }
    }

    fn fill(&self, rows: Range<Row>, columns: &[u16], page: &mut Page<2>) {
        for first in rows.clone().step_by(64) {
            for (at, columns) in columns.chunks(64).enumerate() {
                let mut square = [0; 64];
                (first..rows.end).zip(&mut square).for_each(|(row, word)| *word = self.get(row)[at]);
                transpose(&mut square);
                columns.iter().zip(square).for_each(|(&column, rows)| page.set_word(first, column.into(), rows));
            }
        }
    }

    fn item(&self, row: Row) -> Item {
        Item::Bits((0..self.bits).map(|at| self.get(row)[at / 64] >> (63 - at % 64) & 1 == 1).collect())
    }

    fn identity(&self, row: Row) -> &[u8] {
        self.get(row).as_bytes()
    }

    fn bytes(&self) -> usize {
        self.words.bytes()
    }

    fn as_words(&self) -> Option<&Words> {
        Some(self)
    }
}

/// Bit `j` of word `i` becomes bit `i` of word `j`, by exchanging the off-diagonal quarters of ever smaller squares.
fn transpose(square: &mut [u64; 64]) {
    #[inline(always)]
    fn exchange<const HALF: usize>(square: &mut [u64; 64]) {
        let lower_halves = u64::MAX / ((1 << HALF) + 1);
        for first in (0..64).step_by(2 * HALF) {
            for at in first..first + HALF {
                let differing = ((square[at] >> HALF) ^ square[at + HALF]) & lower_halves;
                (square[at], square[at + HALF]) = (square[at] ^ (differing << HALF), square[at + HALF] ^ differing);
            }
        }
    }
    [exchange::<32>, exchange::<16>, exchange::<8>, exchange::<4>, exchange::<2>, exchange::<1>]
        .iter()
        .for_each(|step| step(square));
}
