//! One query on its way through the sketch.

use super::coding::Cut;
use crate::kernel::dispatch;
use crate::kernel::floats::Norm;

#[derive(Default)]
pub struct Seeker {
    pub slot: usize,
    /// Earlier places do not matter.
    pub first: usize,
    /// No less than its point's length.
    pub length: f64,
    /// What follows from its radius: the greatest measure to a chunk's box, and the cuts of the head and the full code.
    pub ceiling: f32,
    pub cuts: [Cut; 2],
    /// The chunks that it visited first.
    pub seeds: Vec<usize>,
    /// Roughly the cycles spent on rows that were let through in vain.
    pub waste: u64,
    /// Its waste before the last sixteen chunks.
    pub earlier_waste: u64,
    /// The rows that are still to be measured.
    pub shortlist: Vec<Candidate>,
    /// The rows that its guess must hold; 0 if it does not guess.
    pub guessed: usize,
    /// The bits of the least likely distances so far, and some more.
    pub least: Vec<u32>,
    /// The bits of its guess, once it has one.
    pub guess: Option<u32>,
}

pub struct Candidate {
    pub likely: f32,
    pub place: u32,
    pub score: i32,
    pub note: [f32; 2],
}

impl Seeker {
    /// A radius that very probably holds the answer.
    #[inline]
    pub fn guess(&self) -> f64 {
        self.guess.map_or(f64::INFINITY, |bits| f32::from_bits(bits).into())
    }

    #[inline]
    pub fn note_likely(&mut self, likely: f32) {
        if self.guessed > 0 && self.guess.is_none_or(|guess| likely.to_bits() < guess) {
            self.least.push(likely.to_bits());
        }
    }

    /// Lowers the guess if enough has been noted to repay that, and says whether it did.
    #[inline]
    pub fn guess_again(&mut self) -> bool {
        let is_due = self.least.len() > self.guessed + self.guessed / 6;
        if is_due {
            self.guess = Some(*self.least.select_nth_unstable(self.guessed - 1).1);
            self.least.truncate(self.guessed);
        }
        is_due
    }
}

impl Candidate {
    #[inline]
    pub fn passes(&self, cut: &Cut, norm: Norm) -> bool {
        dispatch!(fearless_simd::Level::baseline(), simd => cut.passes(simd, norm, self.score, self.note))
    }
}
