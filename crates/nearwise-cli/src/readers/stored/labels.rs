//! What is shown for the items of an index file.

use anyhow::Result;
use nearwise::{Attachment, IndexFile, IndexWriter, Peptides, Strings};

use super::{COLUMN, IDS, ITEMS, PLACES, WINDOWS};
use crate::readers::Input;
use crate::readers::origin::Labels;
use crate::writers::Cell;

/// The labels that were attached under one name, each part with its first row.
pub struct Attached(Vec<(usize, nearwise::Labels)>);

impl Attached {
    pub fn read(file: &IndexFile, name: &str) -> Result<Self> {
        let (mut parts, mut rows) = (Vec::new(), 0);
        for attachment in file.attached(name)? {
            if let Attachment::Labels(labels) = attachment {
                parts.push((rows, labels.clone()));
                rows += labels.len();
            }
        }
        Ok(Self(parts))
    }

    pub fn all(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(|part| part.1.iter())
    }
}

impl Labels for Attached {
    fn get(&self, row: usize) -> &str {
        let part = self.0[..self.0.partition_point(|part| part.0 <= row)].last();
        part.and_then(|(first, labels)| labels.get(row - first)).unwrap_or_default()
    }
}

/// What a file keeps of the rows that go into its index.
pub struct Keeping {
    /// The name under which their labels go, if they do.
    pub(super) labels: Option<&'static str>,
    pub(super) columns: Vec<String>,
    /// All so far.
    pub(super) windows: Option<Peptides>,
}

impl Keeping {
    /// For an index that begins with these rows. Windows are their own labels.
    pub fn new(input: &Input, labels: &'static str, columns: &[String]) -> Self {
        let has_labels = input.origin.has_labels() && !(labels == ITEMS && input.origin.has_windows());
        Self { labels: has_labels.then_some(labels), columns: columns.into(), windows: None }
    }

    /// The first of the rows will have this position.
    pub fn keep(&mut self, Input { items, origin }: &Input, first: usize, file: &mut IndexWriter) -> Result<()> {
        let mut attach = |name: &str, strings: Strings| file.attach(name, &Attachment::Labels(strings.into()));
        let rows = 0..origin.windows.as_ref().map_or(items.len(), |windows| windows.1.len());
        if let Some(name) = self.labels {
            let numbered = || rows.clone().map(|row| (first + row).to_string()).into();
            attach(
                name,
                origin.labels.as_ref().map_or_else(numbered, |all| rows.clone().map(|row| all.get(row)).into()),
            )?;
        }
        for name in &self.columns {
            let column = origin.column(name, "--store")?;
            attach(&format!("{COLUMN}{name}"), rows.clone().map(|row| column.get(row)).into())?;
        }
        if let Some((later, _)) = &origin.windows {
            self.windows = Some(self.windows.take().map_or_else(|| Ok(later.clone()), |all| all.followed_by(later))?);
        }
        Ok(())
    }

    /// For a paged index, which keeps a label for each position.
    pub fn labels_of(&self, Input { items, origin }: &Input) -> Result<Vec<(String, Vec<Option<String>>)>> {
        let column =
            |name: &str, label: &dyn Fn(usize) -> Option<String>| (name.into(), (0..items.len()).map(label).collect());
        let mut all = Vec::new();
        if origin.has_windows() {
            let text = |cell| match cell {
                Cell::Integer(number) => Some(number.to_string()),
                Cell::Text(text) => Some(text.into()),
                _ => None,
            };
            all.extend([0, 1].map(|at| column(PLACES[at], &|row| text(origin.window(row)?[at]))));
        } else if let Some(name) = self.labels {
            all.push(column(name, &|row| origin.labels.as_ref().map(|labels| labels.get(row).into())));
        }
        for name in &self.columns {
            let cells = origin.column(name, "--store")?;
            all.push(column(&format!("{COLUMN}{name}"), &|row| Some(cells.get(row).into())));
        }
        Ok(all)
    }

    pub fn finish(self, file: &mut IndexWriter) -> Result<()> {
        Ok(self.windows.map_or(Ok(()), |windows| file.attach(WINDOWS, &Attachment::Windows(windows)))?)
    }
}

/// All but the windows, which [`Keeping`] has. The labels of the `removed` positions, which ascend, become blank.
pub fn copy_attachments(old: &IndexFile, removed: &[usize], new: &mut IndexWriter) -> Result<()> {
    let mut seen = std::collections::HashSet::from([WINDOWS]);
    for name in old.attachment_names().filter(|name| seen.insert(name)) {
        let (is_by_position, mut first) = (name == IDS || name == ITEMS || name.starts_with(COLUMN), 0);
        for mut attachment in old.attached(name)? {
            if let Attachment::Labels(labels) = &mut attachment {
                let rows = first..first + labels.len();
                let gone = &removed
                    [removed.partition_point(|&at| at < rows.start)..removed.partition_point(|&at| at < rows.end)];
                first = rows.end;
                if is_by_position && !gone.is_empty() {
                    let kept = rows
                        .zip(labels.iter())
                        .map(|(row, label)| if gone.binary_search(&row).is_ok() { "" } else { label });
                    *labels = Strings::from(kept).into();
                }
            }
            new.attach(name, &attachment)?;
        }
    }
    Ok(())
}
