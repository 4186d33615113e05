//! A peptide in a page: the code of each residue.

use super::peptides::{PADDING, check_text};
use super::residues::OTHER;
use super::{Fragments, Peptides};
use crate::error::Result;
use crate::spaces::packing::{Item, Pageable};
use crate::store::Row;

impl Pageable for Fragments {
    fn pack(&self, row: Row) -> Vec<u8> {
        self.items.get(row).into()
    }

    fn unpack(&self, items: &[Item]) -> Option<Self> {
        let (mut text, mut starts, mut lengths) = (Vec::new(), Vec::new(), Vec::new());
        for (_, codes) in items {
            starts.push(text.len() as u32);
            lengths.push(u8::try_from(codes.len()).ok()?);
            text.extend_from_slice(codes);
        }
        check_text(text.len()).ok()?;
        text.extend([OTHER; PADDING]);
        let items = Peptides {
            text: text.into(),
            starts: starts.into(),
            lengths: lengths.into(),
            windows: None,
            flaws: Vec::new(),
        };
        Some(Self { items, ..self.clone() })
    }

    /// The first items say whether they are windows, and of which lengths.
    fn form(&self, earlier: Option<&Self>) -> Result<Self> {
        let own = || self.items.window_lengths().map(Vec::from);
        let lengths = earlier.map_or_else(own, |earlier| earlier.lengths.clone());
        Ok(Self { items: self.items.copied(&[])?, lengths, ..self.clone() })
    }
}

impl Fragments {
    pub(crate) fn window_lengths(&self) -> Option<&[usize]> {
        self.lengths.as_deref()
    }
}
