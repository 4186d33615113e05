//! Protein sequences, and FASTA.

use super::residues::{OTHER, code};
use crate::error::{Error, Flaw, Result};
use crate::spaces::text::Strings;

/// Protein sequences in either case, each with an id.
#[derive(Clone, Debug)]
pub struct Sequences {
    /// Codes, with [`OTHER`] after each sequence.
    pub(super) text: Vec<u8>,
    /// Where each sequence begins, and one more.
    pub(super) starts: Vec<usize>,
    pub(super) ids: Strings,
}

impl Sequences {
    /// Each sequence's id is its number. One that holds anything but letters, `*`, gaps and spaces is an error.
    pub fn new(sequences: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        let mut all = Self { text: Vec::new(), starts: vec![0], ids: Strings::with_capacity(0, 0) };
        for (row, sequence) in sequences.into_iter().enumerate() {
            all.ids.push(&row.to_string());
            all.extend(sequence.as_ref()).map_err(|cause| Error::Item(Flaw::new(row, cause)))?;
            all.close();
        }
        Ok(all)
    }

    /// From the text of a FASTA file. An id is the first word of its header.
    pub fn from_fasta(text: &str) -> Result<Self> {
        let mut all = Self::new([""; 0])?;
        all.text.reserve(text.len());
        for record in Self::records(text) {
            let Record { id, line, lines } = record?;
            all.ids.push(id);
            for (line, residues) in (line + 1..).zip(lines) {
                all.extend(residues).map_err(|cause| Error::Input(format!("line {line}: {cause}")))?;
            }
            all.close();
        }
        Ok(all)
    }

    /// The records of a FASTA file, unchecked.
    pub fn records(text: &str) -> impl Iterator<Item = Result<Record<'_>>> {
        let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'));
        let mut lines = (1..).zip(lines.map(|line| if line.starts_with(';') { "" } else { line.trim() })).peekable();
        std::iter::from_fn(move || {
            let (line, header) = lines.find(|line| !line.1.is_empty())?;
            let Some(header) = header.strip_prefix('>') else {
                return Some(Err(Error::Input(format!(
                    "line {line}: a FASTA file begins with a header, such as >name"
                ))));
            };
            let lines = std::iter::from_fn(|| Some(lines.next_if(|line| !line.1.starts_with('>'))?.1)).collect();
            Some(Ok(Record { id: header.split_whitespace().next().unwrap_or_default(), line, lines }))
        })
    }

    /// Why [`Self::new`] would refuse this sequence as that row.
    pub fn flaw(row: usize, sequence: &str) -> Option<Flaw> {
        sequence.chars().find_map(|letter| check(letter).err()).map(|cause| Flaw::new(row, cause))
    }

    /// The number of sequences.
    pub fn len(&self) -> usize {
        self.ids.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    fn extend(&mut self, residues: &str) -> std::result::Result<(), String> {
        for letter in residues.chars().filter(|letter| !letter.is_whitespace()) {
            check(letter)?;
            self.text.push(code(letter as u8));
        }
        Ok(())
    }

    fn close(&mut self) {
        self.text.push(OTHER);
        self.starts.push(self.text.len());
    }
}

#[inline]
fn check(letter: char) -> std::result::Result<(), String> {
    let is_known = letter.is_ascii_alphabetic() || matches!(letter, '*' | '-' | '.') || letter.is_whitespace();
    if is_known { Ok(()) } else { Err(format!("{letter:?} is not a residue")) }
}

/// One entry of a FASTA file.
#[non_exhaustive]
pub struct Record<'a> {
    /// The first word of its header.
    pub id: &'a str,
    /// The line of its header, counted from 1.
    pub line: usize,
    /// The lines of its sequence.
    pub lines: Vec<&'a str>,
}
