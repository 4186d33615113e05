//! FASTA, and cutting sequences into windows.

use std::str::FromStr;

use anyhow::{Result, ensure};
use nearwise::any::Items;
use nearwise::{Flaw, Peptides, Sequences, Strings};

use super::origin::Numbering;
use super::{Input, Origin};
use crate::terminal::{counted, note};

const USUAL_LENGTH: usize = 10;

/// Each record's sequence as a string in upper case, labelled by its id.
pub fn fasta(text: &str, name: &str) -> Result<Input> {
    let (mut sequences, mut ids) = (Strings::with_capacity(0, text.len()), Strings::with_capacity(0, 0));
    let mut numbering = Numbering::new("the record at line", 1);
    for record in Sequences::records(text) {
        let record = record?;
        numbering.set(ids.len(), record.line);
        ids.push(record.id);
        match record.lines.concat().replace(char::is_whitespace, "").to_ascii_uppercase() {
            sequence if sequence.is_empty() => sequences.push_invalid(Flaw::MISSING),
            sequence => sequences.push(&sequence),
        }
    }
    Ok(Input { items: Items::Text(sequences), origin: Origin::new(name, numbering).labelled(ids) })
}

/// Some lengths of windows, or none for whole sequences.
#[derive(Clone)]
pub struct Lengths(pub Vec<usize>);

impl FromStr for Lengths {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = |text: &str| text.trim().parse().ok().filter(|length| (1..=Peptides::MAX_LENGTH).contains(length));
        let range = |text: &str| {
            let (first, last) = text.split_once("..").or(text.split_once('-')).unwrap_or((text, text));
            Some(number(first)?..=number(last)?).filter(|range| !range.is_empty())
        };
        let ranges = text.split(',').filter(|_| text != "whole").map(range).collect::<Option<Vec<_>>>();
        let refusal = || format!("expected lengths up to {}, as in 10, 9,12 or 8..11, or whole", Peptides::MAX_LENGTH);
        Ok(Self(ranges.ok_or_else(refusal)?.into_iter().flatten().collect()))
    }
}

impl Lengths {
    /// Those of the queries, or else the usual one.
    pub fn to_suit(queries: Option<&Items>) -> Self {
        let mut lengths = Vec::new();
        if let Some(Items::Text(strings)) = queries {
            lengths.extend((0..strings.len()).map(|row| strings.get(row).len()));
        }
        lengths.retain(|length| (1..=Peptides::MAX_LENGTH).contains(length));
        if lengths.is_empty() {
            note(format!("using --length {USUAL_LENGTH}"));
            lengths.push(USUAL_LENGTH);
        }
        Self(lengths)
    }

    /// From rows of text to peptides.
    pub fn cut(&self, Input { items, origin }: Input, skip_invalid: bool) -> Result<Input> {
        let Items::Text(rows) = items else { return Ok(Input { items, origin }) };
        if self.0.is_empty() {
            return Ok(Input { items: Items::Peptides(Peptides::whole(rows)?), origin });
        }
        let (mut kept, mut flaws) = (Strings::with_capacity(0, 0), Vec::new());
        for row in 0..rows.len() {
            let sequence = rows.get(row).replace(char::is_whitespace, "").to_ascii_uppercase();
            let flaw = Sequences::flaw(row, &sequence);
            kept.push(if flaw.is_some() { "" } else { sequence.as_str() });
            flaws.extend(flaw);
        }
        if let Some(first) = flaws.first().map(|flaw| origin.describe(flaw, 0)) {
            ensure!(skip_invalid, "{}: {first} (--skip-invalid leaves such rows out)", origin.name);
            note(format!("{}: {} skipped, first {first}", origin.name, flaws.len()));
        }
        let sequences = Sequences::new((0..kept.len()).map(|row| kept.get(row)))?;
        let windows = Peptides::windows(sequences, self.0.iter().copied())?;
        if windows.skipped() > 0 {
            let skipped = counted(windows.skipped(), "window", "windows");
            note(format!("{}: skipped {skipped} with other than the 20 standard residues", origin.name));
        }
        Ok(Input { items: Items::Peptides(windows.clone()), origin: origin.cut_into(windows, kept) })
    }
}
