//! A paged index as an input. Its labels are read when they are shown.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::{Context, Result, bail};
use nearwise::any::{AnyIndex, AnyPaged, AnySnapshot, Metric};
use nearwise::paged::Paging;
use nearwise::{Builder, Strings};

use super::{COLUMN, COLUMNS, IDS, ITEMS, Keeping, Manner, OPTIONS, PLACES};
use crate::readers::Origin;
use crate::readers::origin::{Labels, Numbering};
use crate::terminal::quoted;

/// The labels that are read at a time, where all are needed.
const RUN: usize = 1 << 14;

pub struct Paged {
    pub index: AnyPaged,
    /// As it was when it was opened.
    pub now: AnySnapshot,
    pub metric: Metric,
    name: String,
}

impl Labels for HashMap<usize, String> {
    fn get(&self, row: usize) -> &str {
        self.get(&row).map_or("", String::as_str)
    }
}

impl Paged {
    pub fn open(path: &Path, paging: Paging) -> Result<Self> {
        let index = AnyPaged::open(path, None, &paging)?;
        let now = index.snapshot()?;
        Ok(Self { metric: now.metric().expect("it is of no function"), index, now, name: path.display().to_string() })
    }

    pub fn manner(&self) -> Result<Manner> {
        let strings = |name| {
            let note = self.now.note(name)?.map_or(Ok(Vec::new()), |note| serde_json::from_slice(&note));
            note.with_context(|| format!("{}: the note {name} is no list of strings", self.name))
        };
        Ok(Manner {
            kind: self.metric.kind(),
            width: self.now.width(),
            options: strings(OPTIONS)?,
            columns: strings(COLUMNS)?,
            stored: self.stored_columns().map(String::from).collect(),
            lengths: self.now.window_lengths().map(Vec::from),
        })
    }

    /// What must be kept of more items, so that they are shown as the others are.
    pub fn keeping(&self) -> Result<Keeping> {
        let labels = [IDS, ITEMS].into_iter().find(|name| self.has(name));
        Ok(Keeping { labels, columns: self.stored_columns().map(String::from).collect(), windows: None })
    }

    pub fn has_windows(&self) -> bool {
        self.has(PLACES[1])
    }

    /// It can speak of the items at these positions only.
    pub fn origin_of(&self, positions: impl IntoIterator<Item = usize>) -> Result<Origin> {
        let (mut origin, mut positions) =
            (Origin::new(&self.name, Numbering::new("position", 0)), Vec::from_iter(positions));
        positions.sort_unstable();
        positions.dedup();
        let shown = self.shown(&positions)?;
        if shown.iter().any(Option::is_some) {
            let label =
                |(position, label): (usize, Option<String>)| (position, label.unwrap_or_else(|| position.to_string()));
            origin.labels = Some(Box::new(HashMap::from_iter(positions.into_iter().zip(shown).map(label))));
        }
        Ok(origin)
    }

    /// Of windows, the id of each one's sequence and its offset there.
    pub fn places_of(&self, positions: &[usize]) -> Result<HashMap<usize, (String, usize)>> {
        let places = self.labels(PLACES[0], positions)?.into_iter().zip(self.labels(PLACES[1], positions)?);
        Ok(positions
            .iter()
            .zip(places)
            .filter_map(|(&at, (id, offset))| Some((at, (id?, offset?.parse().ok()?))))
            .collect())
    }

    /// All of it in memory. With `whole`, its stored columns make a table, as do the places of windows.
    pub fn load(&self, builder: &Builder, whole: bool) -> Result<(AnyIndex, Origin)> {
        let (index, all) = (self.now.to_index(builder)?, Vec::from_iter(0..self.now.issued()));
        let strings = |labels: Vec<Option<String>>| Strings::from(labels.into_iter().map(Option::unwrap_or_default));
        let mut origin = Origin::new(&self.name, Numbering::new("position", 0));
        let labels =
            if self.has(IDS) || self.has(ITEMS) { Some(strings(self.shown(&all)?)) } else { index.strings()? };
        origin.labels = labels.map(|labels| Box::new(labels) as _);
        let stored = self.stored_columns().map(|name| (name, format!("{COLUMN}{name}")));
        let places = PLACES.into_iter().filter(|_| self.has_windows()).map(|name| (name, name.into()));
        let (names, labels): (Vec<_>, Vec<_>) = stored.chain(places).filter(|_| whole).unzip();
        if !names.is_empty() {
            let columns = labels.iter().map(|name| self.labels(name, &all).map(strings)).collect::<Result<Vec<_>>>()?;
            origin.tabulate(&names, &columns, all.len());
        }
        Ok((index, origin))
    }

    /// The positions of the items that are shown as one of these. A label that no item has is an error.
    pub fn positions_of(&self, wanted: &[String]) -> Result<Vec<usize>> {
        let (sought, mut found, mut positions) = (HashSet::<_>::from_iter(wanted), HashSet::new(), Vec::new());
        let skipped = HashSet::<_>::from_iter(self.now.skipped(0)?.iter().map(|flaw| flaw.row));
        for first in (0..self.now.issued()).step_by(RUN).take_while(|_| !wanted.is_empty()) {
            let run = Vec::from_iter(first..self.now.issued().min(first + RUN));
            let labels = if self.has_windows() { self.labels(PLACES[0], &run)? } else { self.shown(&run)? };
            for (position, label) in run.into_iter().zip(labels) {
                if let Some(label) = label.filter(|label| sought.contains(label) && !skipped.contains(&position)) {
                    positions.push(position);
                    found.insert(label);
                }
            }
        }
        match wanted.iter().find(|label| !found.contains(*label)) {
            Some(label) => bail!("{} has no item {}", self.name, quoted(label)),
            None => Ok(positions),
        }
    }

    /// Each one's id, or else its text.
    fn shown(&self, positions: &[usize]) -> Result<Vec<Option<String>>> {
        let labels = self.labels(if self.has(IDS) { IDS } else { ITEMS }, positions)?;
        let own = |(label, &position): (Option<String>, _)| {
            label.map_or_else(|| self.now.string(position), |label| Ok(Some(label)))
        };
        Ok(labels.into_iter().zip(positions).map(own).collect::<nearwise::Result<_>>()?)
    }

    /// Python keeps those that are no strings as JSON, under a name of its own.
    fn labels(&self, name: &str, positions: &[usize]) -> Result<Vec<Option<String>>> {
        let read = |name: &str| self.now.labels(name, positions.iter().copied());
        Ok(read(name)?.into_iter().zip(read(&format!("python:{name}"))?).map(|(text, json)| text.or(json)).collect())
    }

    fn has(&self, name: &str) -> bool {
        self.now.label_names().iter().any(|known| known.trim_start_matches("python:") == name)
    }

    fn stored_columns(&self) -> impl Iterator<Item = &str> {
        self.now.label_names().iter().filter_map(|name| name.strip_prefix(COLUMN))
    }
}
