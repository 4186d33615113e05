//! Index files as inputs, and what they keep of the files that they were built from.

mod given;
mod labels;
mod manner;
mod paged;
mod parts;

use std::io::Read;
use std::path::Path;

use anyhow::{Result, bail};
pub use given::Given;
use labels::Attached;
pub use labels::{Keeping, copy_attachments};
pub use manner::Manner;
use nearwise::any::{AnyIndex, Items, Kind, Metric};
use nearwise::paged::PagedFile;
use nearwise::{Attachment, Builder, IndexFile, Peptides};
pub use paged::Paged;
pub use parts::Parts;

use super::origin::{Labels, Numbering};
use super::proteins::Lengths;
use super::table::{Header, Table};
use super::{Input, Origin, Reader, Reading, Shape, Whole};

/// The names of attachments. docs/files.md says what each holds.
const IDS: &str = "ids";
const ITEMS: &str = "items";
const SEQUENCE_IDS: &str = "sequence_ids";
const WINDOWS: &str = "windows";
const COLUMNS: &str = "columns";
const OPTIONS: &str = "options";
const BLOCKS: &str = "blocks";
const COLUMN: &str = "column:";
/// In a paged index, the labels that locate a window.
const PLACES: [&str; 2] = ["sequence_id", "offset"];

/// By its first bytes, or else by its name, so that a damaged one is called that.
pub fn is_index(path: &Path) -> bool {
    let mut head = [0; IndexFile::MAGIC.len()];
    let mut begins = || std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut head)).is_ok();
    path.extension().is_some_and(|extension| extension == "nwi")
        || (path.is_file() && begins() && head == IndexFile::MAGIC)
        || PagedFile::is_one(path)
}

pub struct Stored {
    pub file: IndexFile,
    pub index: AnyIndex,
    pub metric: Metric,
    name: String,
}

impl Stored {
    pub fn open(path: &Path, builder: &Builder) -> Result<Self> {
        let (file, name) = (IndexFile::open(path)?, path.display().to_string());
        if file.info().space == "function" {
            bail!("{name} is an index of a function, which only a program that has the function can load");
        }
        if file.attachment_names().any(|known| known == BLOCKS) {
            crate::terminal::note(format!(
                "{name} has blocks from Python, which the command neither applies nor gives to new items"
            ));
        }
        let index = AnyIndex::load(&file, builder)?;
        Ok(Self { metric: index.metric().expect("it is of no function"), file, index, name })
    }

    /// With `whole`, its stored columns make a table.
    pub fn origin(&self, whole: bool) -> Result<Origin> {
        let mut origin = Origin::new(&self.name, Numbering::new("position", 0));
        origin.windows = self.windows()?.and_then(|windows| Some((windows.clone(), windows.sequences()?)));
        origin.labels = match self.labels_name() {
            Some(name) => Some(Box::new(Attached::read(&self.file, name)?)),
            None if origin.windows.is_some() => None,
            None => self.index.strings()?.map(|strings| Box::new(strings) as _),
        };
        let names = self.stored_columns();
        if whole && !names.is_empty() {
            let columns = names.iter().map(|name| Attached::read(&self.file, &format!("{COLUMN}{name}")));
            let columns = columns.collect::<Result<Vec<_>>>()?;
            origin.tabulate(&names, &columns, self.index.issued());
        }
        Ok(origin)
    }

    pub fn manner(&self) -> Result<Manner> {
        Ok(Manner {
            kind: self.metric.kind(),
            width: self.index.width(),
            options: self.strings(OPTIONS)?,
            columns: self.strings(COLUMNS)?,
            stored: self.stored_columns().into_iter().map(String::from).collect(),
            lengths: self.windows()?.as_ref().and_then(Peptides::window_lengths).map(Vec::from),
        })
    }

    /// What must be kept of more items, so that they are shown as the others are.
    pub fn keeping(&self) -> Result<Keeping> {
        let columns = self.stored_columns().into_iter().map(String::from).collect();
        Ok(Keeping { labels: self.labels_name(), columns, windows: self.windows()? })
    }

    /// The positions of the items that are shown as one of these. A label that no item has is an error.
    pub fn positions_of(&self, wanted: &[String]) -> Result<Vec<usize>> {
        let (origin, live) = (self.origin(false)?, self.index.live()?);
        let mut found = std::collections::HashMap::<_, _>::from_iter(wanted.iter().map(|label| (&**label, false)));
        let mut matches = |position: usize| {
            let row = origin.windows.as_ref().map_or(position, |windows| windows.0.locate(position).sequence);
            let found = origin.labels.as_ref().and_then(|labels| found.get_mut(labels.get(row)));
            found.map(|found| *found = true).is_some()
        };
        let positions = Vec::from_iter((0..live.len()).filter(|&position| live[position] && matches(position)));
        match wanted.iter().find(|label| !found[label.as_str()]) {
            Some(label) => bail!("{} has no item {}", self.name, crate::terminal::quoted(label)),
            None => Ok(positions),
        }
    }

    fn labels_name(&self) -> Option<&'static str> {
        [IDS, SEQUENCE_IDS, ITEMS].into_iter().find(|&name| self.file.attachment_names().any(|known| known == name))
    }

    fn stored_columns(&self) -> Vec<&str> {
        let (names, mut seen) = (self.file.attachment_names(), std::collections::HashSet::new());
        names.filter_map(|name| name.strip_prefix(COLUMN)).filter(|name| seen.insert(*name)).collect()
    }

    fn strings(&self, name: &str) -> Result<Vec<String>> {
        Ok(Attached::read(&self.file, name)?.all().map(String::from).collect())
    }

    fn windows(&self) -> Result<Option<Peptides>> {
        let last = self.file.attached(WINDOWS)?.pop();
        Ok(if let Some(Attachment::Windows(windows)) = last { Some(windows) } else { None })
    }
}

impl Origin {
    /// Makes a table of its labels and these columns.
    fn tabulate(&mut self, names: &[&str], columns: &[impl Labels], rows: usize) {
        let header = self.labels.iter().map(|_| "item").chain(names.iter().copied()).map(String::from).collect();
        let mut table = Table::new(Header(header), self.numbering.clone());
        for row in 0..rows {
            let cells =
                self.labels.iter().map(|labels| labels.get(row)).chain(columns.iter().map(|column| column.get(row)));
            table.push(cells.map(|cell| (cell, false))).expect("the row was in a table before");
        }
        self.table = Some(table);
    }
}

impl<'a> Reader<'a> {
    fn new(options: &'a Reading, shape: Shape, path: Option<&Path>, whole: Option<Whole<'a>>) -> Self {
        let all_extensions_known = path.is_none_or(|path| super::Format::of_name(path).is_some());
        let (met_text, met_table, met_proteins, met_delimited) = Default::default();
        Self { options, shape, all_extensions_known, met_text, met_table, met_proteins, met_delimited, whole }
    }
}

impl Reading {
    /// Gives `each` the rows of every file: a part at a time. Says what an index
    /// must remember to read more of them: options, and the names of its columns.
    pub fn read_parts(
        &self,
        (paths, parts): (&[&Path], Parts),
        (measured, given): (Option<Kind>, &Given),
        stored_columns: &[&str],
        each: &mut dyn FnMut(Input, &'static str) -> Result<()>,
    ) -> Result<Vec<(&'static str, Vec<String>)>> {
        let kind = self.selection.kind(self.cells.kind(measured.or(self.length.as_ref().map(|_| Kind::Peptides)))?)?;
        let (notation, is_guessed) = (self.cells.notation, kind.is_none());
        let shape = Shape { kind: kind.unwrap_or(Kind::Text), width: None, notation, is_guessed };
        let whole = (!stored_columns.is_empty()).then_some(Whole { names: stored_columns, data_column: None });
        let (mut reader, mut columns, mut lengths) = (Reader::new(self, shape, None, whole), None, self.length.clone());
        reader.all_extensions_known = paths.iter().all(|path| super::Format::of_name(path).is_some());
        for path in paths {
            reader.each_part(path, parts, &mut |reader, mut input| {
                reader.shape.is_guessed = false;
                if let Items::Vectors(matrix) = &input.items {
                    reader.shape.width = reader.shape.width.or((!matrix.is_empty()).then(|| matrix.width()));
                }
                let own = if reader.met_table { &input.origin.columns[..] } else { &[] };
                if !own.is_empty() && columns.get_or_insert_with(|| own.to_vec()) != own {
                    bail!(
                        "{} has other columns than the rows before it, or has them in another order",
                        input.origin.name
                    );
                }
                reader.check_options()?;
                if reader.shape.kind == Kind::Peptides && (reader.met_proteins || self.length.is_some()) {
                    input = lengths.get_or_insert_with(|| Lengths::to_suit(None)).cut(input, self.skipping.0)?;
                }
                let has_ids = given.has("id") || reader.met_proteins;
                let labels = match (has_ids, input.origin.has_windows()) {
                    (true, true) => SEQUENCE_IDS,
                    (true, false) => IDS,
                    (false, _) => ITEMS,
                };
                each(input, labels)
            })?;
        }
        Ok(vec![(OPTIONS, given.to_remember(reader.shape.notation)), (COLUMNS, columns.unwrap_or_default())])
    }
}
