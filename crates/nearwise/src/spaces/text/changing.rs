//! Adding strings, and merging segments of them.

use super::symbols::catch_up;
use super::{Strings, Symbols, Text};
use crate::error::Result;
use crate::store::Row;

impl Text {
    pub(crate) fn alike(&self, strings: Strings) -> Result<Self> {
        Self::new(strings, self.metric, self.fold)
    }
}

pub fn merged(parts: &[(&Text, &[Row])]) -> Result<Text> {
    let (mut starts, mut low, mut high) = (vec![0], Vec::new(), Vec::new());
    for (Text { symbols, .. }, rows) in parts {
        starts.reserve(rows.len());
        if !symbols.high.is_empty() {
            catch_up(&low, &mut high);
            rows.iter().for_each(|&row| high.extend(&symbols.high[symbols.span(row)]));
        }
        for &row in *rows {
            low.extend_from_slice(symbols.get(row));
            starts.push(low.len() as u64);
        }
    }
    if !high.is_empty() {
        catch_up(&low, &mut high);
    }
    Ok(Text { symbols: Symbols::new(starts, low, high), flaws: Vec::new(), ..*parts[0].0 })
}
