//! Adding peptides, and merging segments of them.

use std::sync::Arc;

use super::peptides::{PADDING, Windows, check_text};
use super::residues::OTHER;
use super::{Fragments, Peptides, Queries, Substitution};
use crate::error::{Result, require};
use crate::spaces::check_rows;
use crate::spaces::text::Strings;
use crate::store::Row;

impl Fragments {
    pub(crate) fn matrix(&self) -> &Arc<Substitution> {
        &self.matrix
    }

    pub(crate) fn string(&self, row: Row) -> String {
        self.items.string(row as usize)
    }

    pub(crate) fn alike(&self, strings: Strings) -> Result<Self> {
        self.alike_peptides(Peptides::whole(strings)?)
    }

    /// Among windows, one of another length is flawed, as no query could meet it.
    pub(crate) fn alike_peptides(&self, mut items: Peptides) -> Result<Self> {
        items.flaws = self.checked(Queries::Peptides(items.clone()), items.flaws).1;
        Ok(Self { items, ..self.clone() })
    }
}

/// Windows that overlapped still do.
pub fn merged(parts: &[(&Fragments, &[Row])]) -> Result<Fragments> {
    let (mut text, mut starts, mut lengths) = (Vec::new(), Vec::new(), Vec::new());
    for (Fragments { items, .. }, rows) in parts {
        // The last row, and where the stretch that the text now ends with ended in the part's.
        let (mut last, mut end) = ((usize::MAX, 0), 0);
        for &row in *rows {
            let (start, length) = (items.starts[row as usize] as usize, items.lengths[row as usize]);
            if (start, length) <= last || start > end {
                end = start;
            }
            starts.push((text.len() - (end - start)) as u32);
            lengths.push(length);
            text.extend_from_slice(items.text.get(end..start + usize::from(length)).unwrap_or_default());
            (last, end) = ((start, length), end.max(start + usize::from(length)));
        }
        check_text(text.len())?;
    }
    text.extend([OTHER; PADDING]);
    // A space never asks where its windows came from, only whether they are windows.
    let nowhere = || Windows { starts: vec![0], ids: Strings::with_capacity(0, 0), lengths: Vec::new(), skipped: 0 };
    let windows = parts.iter().any(|part| part.0.items.windows.is_some()).then(|| nowhere().into());
    let items =
        Peptides { text: text.into(), starts: starts.into(), lengths: lengths.into(), windows, flaws: Vec::new() };
    Ok(Fragments { items, ..parts[0].0.clone() })
}

impl Peptides {
    /// The lengths that were asked for, if these are windows.
    pub fn window_lengths(&self) -> Option<&[usize]> {
        self.windows.as_ref().map(|windows| &windows.lengths[..])
    }

    /// These windows and then those, with the sequences numbered on: the positions of an index that was given both.
    pub fn followed_by(&self, later: &Self) -> Result<Self> {
        let both = self.windows.as_ref().zip(later.windows.as_ref());
        require!(both.is_some(), "only windows on sequences can follow each other");
        let ((ours, theirs), shift) = (both.expect("it was required"), self.text.len() - PADDING);
        check_text(shift + later.text.len())?;
        check_rows(self.len() + later.len())?;
        let firsts = ours.starts.iter().copied().chain(theirs.starts[1..].iter().map(|start| start + shift));
        let ids = [ours, theirs].into_iter().flat_map(|own| (0..own.ids.len()).map(|row| own.ids.get(row)));
        let (lengths, skipped) = (ours.lengths.clone(), ours.skipped + theirs.skipped);
        Ok(Self {
            text: [&self.text[..shift], &later.text].concat().into(),
            starts: self.starts.iter().copied().chain(later.starts.iter().map(|start| start + shift as u32)).collect(),
            lengths: [&self.lengths[..], &later.lengths].concat().into(),
            windows: Some(Windows { starts: firsts.collect(), ids: ids.into(), lengths, skipped }.into()),
            flaws: Vec::new(),
        })
    }

    /// The sequences that windows lie on, with `X` for all but the standard residues.
    pub fn sequences(&self) -> Option<Strings> {
        let letter = |&code: &u8| super::residues::LETTERS.get(usize::from(code)).map_or('X', |&letter| letter.into());
        let sequence = |span: &[usize]| String::from_iter(self.text[span[0]..span[1] - 1].iter().map(letter));
        Some(self.windows.as_ref()?.starts.windows(2).map(sequence).into())
    }
}
