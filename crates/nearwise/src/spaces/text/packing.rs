//! A string in a page: as it is compared, in UTF-8.

use super::symbols::{append, catch_up};
use super::{Symbols, Text};
use crate::error::Result;
use crate::spaces::packing::{Item, Pageable};
use crate::store::Row;

impl Pageable for Text {
    fn pack(&self, row: Row) -> Vec<u8> {
        self.string(row).into()
    }

    fn unpack(&self, items: &[Item]) -> Option<Self> {
        let (mut starts, mut low, mut high) = (vec![0], Vec::new(), Vec::new());
        for (_, bytes) in items {
            if bytes.is_ascii() {
                low.extend_from_slice(bytes);
            } else {
                append(&Vec::from_iter(str::from_utf8(bytes).ok()?.chars()), &mut low, &mut high);
            }
            starts.push(low.len() as u64);
        }
        if !high.is_empty() {
            catch_up(&low, &mut high);
        }
        Some(Self { symbols: Symbols::new(starts, low, high), flaws: Vec::new(), ..*self })
    }

    fn form(&self, _: Option<&Self>) -> Result<Self> {
        super::changing::merged(&[(self, &[])])
    }
}
