//! The rows that passed the codes: guessing the reach from them, and measuring them.

use super::{CHUNK, Search};
use crate::tuned::byte_sketch::seeker::Candidate;
use crate::tuned::float_scan;

/// About how many values are being loaded, ahead of the row that is measured.
const AHEAD: usize = 768;
/// The most rows that are measured before the reach is consulted again.
const TOGETHER: usize = 8;

impl Search<'_, '_> {
    /// Moves the survivors to their queries' shortlists, and lets them lower the guesses.
    pub(super) fn shortlist(&mut self, chunk: usize) {
        let (sketch, buffer) = (self.sketch, std::mem::take(&mut self.survivors));
        let (coding, stage) = sketch.last_stage();
        for own in buffer[..self.surviving].chunk_by(|a, b| a.seeker == b.seeker) {
            let at = own[0].seeker as usize;
            for some in own.chunks(32) {
                let (seeker, summary) = (&mut self.seekers[at], &self.summaries[stage][at]);
                let out = &self.out[seeker.slot];
                for survivor in some {
                    let place = chunk * CHUNK + survivor.place as usize;
                    let mut candidate =
                        Candidate { likely: 0.0, place: place as u32, score: survivor.score, note: sketch.note(place) };
                    if candidate.passes(&seeker.cuts[stage], coding.norm)
                        && (!out.is_masked() || out.unmasked(sketch.rows[place], 1) == 1)
                    {
                        candidate.likely = coding.likely(summary, candidate.score, candidate.note);
                        seeker.note_likely(candidate.likely);
                        seeker.shortlist.push(candidate);
                    }
                }
                if seeker.guess_again() {
                    self.tighten(at);
                }
            }
            let seeker = &mut self.seekers[at];
            if seeker.shortlist.len() > 12 * seeker.guessed {
                seeker.shortlist.retain(|candidate| candidate.passes(&seeker.cuts[stage], coding.norm));
                if seeker.shortlist.len() > 8 * seeker.guessed {
                    self.verify(at);
                }
            }
        }
        self.survivors = buffer;
    }

    /// Measures a query's shortlist, the likeliest first, as far as it stays within reach.
    pub(super) fn verify(&mut self, at: usize) {
        let ((coding, stage), slot) = (self.sketch.last_stage(), self.seekers[at].slot);
        let mut list = std::mem::take(&mut self.seekers[at].shortlist);
        if self.out[slot].limit().is_some() {
            list.retain(|candidate| candidate.passes(&self.seekers[at].cuts[stage], coding.norm));
            list.sort_unstable_by_key(|candidate| candidate.likely.to_bits());
        }
        // From here on a candidate's place is its row. In a loop of their own, these misses overlap.
        list.iter_mut().for_each(|candidate| candidate.place = self.sketch.rows[candidate.place as usize]);
        // Narrow rows are measured a few at a time, as a call costs more than one of them.
        let (ahead, step) = (AHEAD.div_ceil(self.width).clamp(2, 12), (AHEAD / 2 / self.width).clamp(1, TOGETHER));
        let mut warmed = 0;
        for (turn, some) in (0..).step_by(step).zip(list.chunks(step)) {
            let (mut rows, mut count) = ([0; TOGETHER], 0);
            for candidate in some {
                rows[count] = candidate.place;
                count += usize::from(candidate.passes(&self.seekers[at].cuts[stage], coding.norm));
            }
            if count == 0 {
                continue;
            }
            let end = list.len().min(turn + step + ahead);
            list[warmed.max(turn)..end].iter().for_each(|later| self.judge.warm(later.place));
            warmed = end;
            let reach = self.out[slot].reach();
            let missed = self.judge.offer(slot, &rows[..count], &mut self.out[slot]);
            self.seekers[at].waste += missed as u64 * float_scan::exact_work(self.width);
            if self.out[slot].reach() < reach {
                self.tighten(at);
            }
        }
        list.clear();
        self.seekers[at].shortlist = list;
    }
}
