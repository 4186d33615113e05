//! What is saved beside an index, and how it follows the index's updates. docs/files.md lists the names.

use std::any::Any;

use super::IndexFile;
use crate::error::Result;
use crate::index::state::State;
use crate::search::Space;
use crate::spaces::fragments::{Fragments, Peptides};
use crate::spaces::text::{Labels, Strings, Text};
use crate::store::{Array, Reader, Row, Stored, Writer};

const IDS: &str = "ids";
const ITEMS: &str = "items";
const COLUMN: &str = "column:";
const WINDOWS: &str = "windows";
const SEQUENCE_IDS: &str = "sequence_ids";

/// Something of the user's that is saved beside an index.
#[derive(Clone)]
pub enum Attachment {
    /// Anything.
    Bytes(Array<u8>),
    /// Strings, such as one for each position.
    Labels(Labels),
    /// Windows on sequences, which locate the positions of an index of them.
    Windows(Peptides),
}

pub type Named = (String, Attachment);

impl Stored for Attachment {
    fn write(&self, out: &mut Writer) {
        match self {
            Self::Bytes(bytes) => out.put(&(0u8, bytes.clone())),
            Self::Labels(labels) => out.put(&(1u8, labels.clone())),
            Self::Windows(windows) => out.put(&(2u8, windows.clone())),
        }
    }

    fn read(from: &mut Reader) -> Result<Self> {
        match from.get::<u8>()? {
            0 => from.get().map(Self::Bytes),
            1 => from.get().map(Self::Labels),
            2 => from.get().map(Self::Windows),
            _ => Err(from.damaged()),
        }
    }
}

impl Attachment {
    fn rows(&self) -> usize {
        if let Self::Labels(labels) = self { labels.len() } else { 0 }
    }
}

impl IndexFile {
    /// The name of each attachment, in the order in which they were attached. A name may come several times.
    pub fn attachment_names(&self) -> impl Iterator<Item = &str> {
        self.contents.attachments.iter().map(|attachment| &*attachment.0)
    }

    /// All that was attached under a name, in order and checked.
    pub fn attached(&self, name: &str) -> Result<Vec<Attachment>> {
        self.contents.attachments.iter().filter(|saved| saved.0 == name).map(|saved| self.attachment(saved)).collect()
    }

    fn attachment(&self, (name, record): &(String, Vec<u8>)) -> Result<Attachment> {
        let mut from = Reader::new(record, &self.container);
        let attachment = from.get()?;
        self.check_now(from.unchecked, None)?;
        if let (WINDOWS, Attachment::Windows(windows)) = (&**name, &attachment) {
            self.ensure(windows.len() == self.info().issued && windows.are_sound_windows())?;
        }
        Ok(attachment)
    }
}

fn is_by_position(name: &str) -> bool {
    name == IDS || name == ITEMS || name.starts_with(COLUMN)
}

/// The attachments of the file that an index came from, with a label for each position since.
pub fn inherited<S: Space>(state: &State<S>, except: &[String]) -> Result<Vec<Named>> {
    let Some(file) = &state.settings.source else { return Ok(Vec::new()) };
    // Where the new windows lie is not known here.
    let is_stale = |name: &str| state.issued > file.info().issued && [WINDOWS, SEQUENCE_IDS].contains(&name);
    let kept = file.contents.attachments.iter().filter(|saved| !except.contains(&saved.0) && !is_stale(&saved.0));
    let mut all = kept.map(|saved| Ok((saved.0.clone(), file.attachment(saved)?))).collect::<Result<Vec<Named>>>()?;
    let mut rows = std::collections::BTreeMap::<String, usize>::new();
    all.iter()
        .filter(|named| is_by_position(&named.0))
        .for_each(|named| *rows.entry(named.0.clone()).or_default() += named.1.rows());
    for (name, first) in rows.into_iter().filter(|labelled| labelled.1 < state.issued) {
        let label = |position: usize| {
            let segment = &state.segments()[State::home(state.segments(), position)];
            match &*name {
                IDS => position.to_string(),
                ITEMS => segment
                    .row_of(position)
                    .and_then(|row| spelled(&segment.space, row))
                    .unwrap_or_else(|| position.to_string()),
                _ => String::new(),
            }
        };
        let labels = Strings::from((first..state.issued).map(label));
        all.push((name, Attachment::Labels(labels.into())));
    }
    Ok(all)
}

fn spelled(space: &dyn Any, row: Row) -> Option<String> {
    let peptide = || space.downcast_ref::<Fragments>().map(|peptides| peptides.string(row));
    space.downcast_ref::<Text>().map(|text| text.string(row)).or_else(peptide)
}

/// Blanks whatever tells of the removed positions.
pub fn forget(attachments: &mut [Named], is_removed: &[bool]) {
    let mut is_gone = Vec::new();
    for (name, attachment) in &mut *attachments {
        if let (WINDOWS, Attachment::Windows(windows)) = (&**name, attachment) {
            (*windows, is_gone) = windows.without(is_removed);
        }
    }
    let mut firsts = foldhash::HashMap::<&str, usize>::default();
    for (name, attachment) in attachments {
        let Attachment::Labels(labels) = attachment else { continue };
        let blanks = match &**name {
            SEQUENCE_IDS => &is_gone,
            name if is_by_position(name) => is_removed,
            _ => continue,
        };
        let first = firsts.entry(name).or_default();
        let blanks = blanks.get(std::mem::replace(first, *first + labels.len())..).unwrap_or_default();
        if blanks.iter().take(labels.len()).any(|&blank| blank) {
            let kept =
                labels.iter().enumerate().map(|(row, label)| if blanks.get(row) == Some(&true) { "" } else { label });
            *labels = Strings::from(kept).into();
        }
    }
}
