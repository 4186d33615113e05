//! Peptides: whole strings, or windows on sequences, which share their text.

use std::ops::Range;
use std::sync::Arc;

use super::Sequences;
use super::residues::{LETTERS, OTHER, code};
use crate::error::{Error, Flaw, Result, flaws_among, require};
use crate::spaces::check_rows;
use crate::spaces::text::Strings;
use crate::store::{Array, Row, reserved};

/// Codes past the last peptide, so that the text can be read in whole vectors.
pub(super) const PADDING: usize = 64;

/// A list of peptides of the 20 standard residues, some of which may be flawed. A clone shares them.
#[derive(Clone)]
pub struct Peptides {
    pub(super) text: Array<u8>,
    pub(super) starts: Array<u32>,
    pub(super) lengths: Array<u8>,
    pub(super) windows: Option<Arc<Windows>>,
    pub(super) flaws: Vec<Flaw>,
}

/// Where windows came from.
pub(super) struct Windows {
    pub(super) starts: Vec<usize>,
    pub(super) ids: Strings,
    pub lengths: Vec<usize>,
    pub(super) skipped: usize,
}

/// Where a window lies.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Location {
    /// The number of its sequence, counted from 0.
    pub sequence: usize,
    /// Its first residue there, counted from 0.
    pub offset: usize,
    /// Its residues.
    pub length: usize,
}

impl Peptides {
    /// The most residues in a peptide.
    pub const MAX_LENGTH: usize = 255;

    /// Each string whole, in either case. One that holds anything but the 20 standard residues is flawed.
    pub fn whole(strings: impl Into<Strings>) -> Result<Self> {
        let strings = strings.into();
        let (mut list, mut flaws, mut given) = (List::default(), Vec::new(), strings.flaws().iter().peekable());
        for row in 0..strings.len() {
            let string = strings.get(row);
            let flaw = given.next_if(|flaw| flaw.row == row).cloned().or_else(|| flaw_of(row, string));
            list.push(if flaw.is_some() { "" } else { string }.bytes().map(code))?;
            flaws.extend(flaw);
        }
        check_rows(strings.len())?;
        Ok(Self { flaws, ..list.finish() })
    }

    /// Every window of these lengths, by sequence, offset and length. None crosses from one sequence to the next, and
    /// those that hold anything but the 20 standard residues are [skipped](Self::skipped).
    pub fn windows(sequences: Sequences, lengths: impl IntoIterator<Item = usize>) -> Result<Self> {
        let mut wanted = [false; Self::MAX_LENGTH + 1];
        for length in lengths {
            require!(
                (1..=Self::MAX_LENGTH).contains(&length),
                "a length must be 1 to {}, not {length}",
                Self::MAX_LENGTH
            );
            wanted[length] = true;
        }
        let lengths: Vec<_> = (0..wanted.len()).filter(|&length| wanted[length]).collect();
        require!(!lengths.is_empty(), "windows need a length");
        let Sequences { text: codes, starts: firsts, ids } = sequences;
        check_text(codes.len())?;
        let mut text = reserved(codes.len() + PADDING);
        text.extend(codes);
        let within =
            |residues: usize| lengths.iter().map(|length| (residues + 1).saturating_sub(*length)).sum::<usize>();
        let stretches = || text.split(|&code| code == OTHER).map(<[u8]>::len);
        let count = stretches().map(within).sum();
        check_rows(count)?;

        let (mut starts, mut each_length, mut start) = (reserved(count), reserved(count), 0);
        for stretch in stretches() {
            for offset in 0..stretch {
                for &length in lengths.iter().take_while(|&length| offset + length <= stretch) {
                    starts.push((start + offset) as u32);
                    each_length.push(length as u8);
                }
            }
            start += stretch + 1;
        }
        let skipped = firsts.windows(2).map(|pair| within(pair[1] - pair[0] - 1)).sum::<usize>() - count;
        text.extend([OTHER; PADDING]);
        let windows = Some(Windows { starts: firsts, ids, lengths, skipped }.into());
        Ok(Self { text: text.into(), starts: starts.into(), lengths: each_length.into(), windows, flaws: Vec::new() })
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.starts.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.starts.is_empty()
    }

    /// The windows that were left out for a letter such as X, U, B or `*`.
    pub fn skipped(&self) -> usize {
        self.windows.as_ref().map_or(0, |windows| windows.skipped)
    }

    /// The id of each sequence, if these are windows.
    pub fn sequence_ids(&self) -> Option<&Strings> {
        self.windows.as_ref().map(|windows| &windows.ids)
    }

    /// Where the peptide at a position lies. A whole one is its own sequence. Panics if there is no such position.
    pub fn locate(&self, position: usize) -> Location {
        let (start, length) = (self.starts[position] as usize, self.lengths[position].into());
        let Some(windows) = &self.windows else { return Location { sequence: position, offset: 0, length } };
        let sequence = windows.starts.partition_point(|&first| first <= start) - 1;
        Location { sequence, offset: start - windows.starts[sequence], length }
    }

    /// The peptide at a position, in upper case. Panics if there is no such position.
    pub fn string(&self, position: usize) -> String {
        self.get(position as Row)
            .iter()
            .map(|&code| LETTERS.get(usize::from(code)).map_or('X', |&letter| letter.into()))
            .collect()
    }

    /// Of windows from a file, whether each lies within one sequence.
    pub(crate) fn are_sound_windows(&self) -> bool {
        let Some(Windows { starts: firsts, ids, lengths, .. }) = self.windows.as_deref() else { return false };
        let mut row = 0;
        let holds_its_windows = |sequence: &[usize]| {
            let (Ok(first), Ok(end)) = (u32::try_from(sequence[0]), u32::try_from(sequence[1])) else { return false };
            let (size, later) = (end.saturating_sub(first), &self.starts[row..]);
            let most = later.len().min((size as usize).saturating_mul(lengths.len()));
            let own = row..row + later[..most].partition_point(|&start| start < end);
            row = own.end;
            // With no branch, so that it runs on whole vectors.
            let fits = |all, (&start, &length): (&u32, &u8)| {
                let offset = start.wrapping_sub(first);
                all & (offset < size) & (u32::from(length) < size.wrapping_sub(offset))
            };
            size > 0 && self.starts[own.clone()].iter().zip(&self.lengths[own]).fold(true, fits)
        };
        firsts.len() == ids.len() + 1
            && (firsts[0], firsts[ids.len()]) == (0, self.text.len() - PADDING)
            && firsts.windows(2).all(holds_its_windows)
            && row == self.len()
    }

    /// Without the residues that only removed windows cover. Also says of each sequence whether it has lost all its
    /// windows, and so its id.
    pub(crate) fn without(&self, is_removed: &[bool]) -> (Self, Vec<bool>) {
        let Some(windows) = self.windows.as_ref().filter(|_| is_removed.len() == self.len()) else {
            return (self.clone(), Vec::new());
        };
        let (mut text, mut is_gone) = (self.text.to_vec(), vec![false; windows.ids.len()]);
        for removing in [true, false] {
            for position in (0..self.len()).filter(|&position| is_removed[position] == removing) {
                let (own, start) = (self.get(position as Row), self.starts[position] as usize);
                let place = &mut text[start..][..own.len()];
                if removing {
                    place.fill(OTHER)
                } else {
                    place.copy_from_slice(own)
                }
                is_gone[self.locate(position).sequence] = removing;
            }
        }
        let ids = is_gone.iter().enumerate().map(|(row, &gone)| if gone { "" } else { windows.ids.get(row) }).into();
        let windows = Windows { starts: windows.starts.clone(), ids, lengths: windows.lengths.clone(), ..**windows };
        (Self { text: text.into(), windows: Some(windows.into()), ..self.clone() }, is_gone)
    }

    pub(crate) fn slice(&self, rows: Range<usize>) -> Self {
        let (starts, lengths) = (self.starts.slice(rows.clone()), self.lengths.slice(rows.clone()));
        Self {
            text: self.text.clone(),
            starts,
            lengths,
            windows: self.windows.clone(),
            flaws: flaws_among(&self.flaws, &rows),
        }
    }

    #[inline(always)]
    pub(super) fn get(&self, row: Row) -> &[u8] {
        &self.text[self.starts[row as usize] as usize..][..usize::from(self.lengths[row as usize])]
    }

    /// These rows on the same text.
    pub(super) fn chosen(&self, rows: &[Row]) -> Self {
        let (mut starts, lengths) =
            (reserved(rows.len()), rows.iter().map(|&row| self.lengths[row as usize]).collect());
        starts.extend(rows.iter().map(|&row| self.starts[row as usize]));
        Self {
            text: self.text.clone(),
            starts: starts.into(),
            lengths,
            windows: self.windows.clone(),
            flaws: Vec::new(),
        }
    }

    /// These rows, one after another on a text of their own.
    pub(super) fn copied(&self, rows: &[Row]) -> Result<Self> {
        let mut list = List::default();
        rows.iter().try_for_each(|&row| list.push(self.get(row).iter().copied()))?;
        Ok(list.finish())
    }

    pub(super) fn bytes(&self) -> usize {
        self.text.bytes() + self.starts.bytes() + self.lengths.bytes()
    }
}

impl std::fmt::Debug for Peptides {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Peptides").field("len", &self.len()).finish_non_exhaustive()
    }
}

#[derive(Default)]
struct List {
    text: Vec<u8>,
    starts: Vec<u32>,
    lengths: Vec<u8>,
}

impl List {
    fn push(&mut self, codes: impl ExactSizeIterator<Item = u8>) -> Result<()> {
        self.starts.push(self.text.len() as u32);
        self.lengths.push(codes.len() as u8);
        self.text.extend(codes);
        check_text(self.text.len())
    }

    fn finish(mut self) -> Peptides {
        self.text.extend([OTHER; PADDING]);
        let Self { text, starts, lengths } = self;
        Peptides { text: text.into(), starts: starts.into(), lengths: lengths.into(), windows: None, flaws: Vec::new() }
    }
}

pub(super) fn check_text(residues: usize) -> Result<()> {
    const MOST: usize = 4_000_000_000;
    if residues > MOST {
        Err(Error::Input(format!("more residues were given than the limit of {MOST}")))
    } else {
        Ok(())
    }
}

fn flaw_of(row: usize, string: &str) -> Option<Flaw> {
    let bad = string.chars().enumerate().find(|&(_, letter)| !letter.is_ascii() || code(letter as u8) == OTHER);
    let cause = match (string.len(), bad) {
        (0, _) => Flaw::MISSING.into(),
        (_, Some((offset, letter))) => format!("{letter:?} at offset {offset} is not one of the 20 standard residues"),
        (..=Peptides::MAX_LENGTH, _) => return None,
        (length, _) => format!("{length} residues are over the limit of {}; search its windows", Peptides::MAX_LENGTH),
    };
    Some(Flaw::new(row, cause))
}
