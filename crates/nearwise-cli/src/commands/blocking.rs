//! The option that lets only rows with equal keys match.

use std::borrow::Cow;

use anyhow::Result;
use nearwise::Blocks;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use crate::readers::{Column, Origin};
use crate::terminal::{counted, note};
use crate::usage;

#[derive(Clone, clap::Args)]
pub struct Blocking {
    /// Match only rows that are equal in these columns, with commas between; a blank cell equals nothing
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    block: Vec<String>,
}

/// The columns of a table's keys.
pub struct Keys<'a>(Vec<Column<'a>>);

/// A row's cells in those columns, in NFC and without the spaces around them. Most keys have one, which needs no list.
#[derive(PartialEq, Eq, Hash)]
pub struct Key<'a>(Cow<'a, str>, Vec<Cow<'a, str>>);

impl Blocking {
    pub fn names(&self) -> Vec<&str> {
        self.block.iter().map(String::as_str).collect()
    }

    /// The same columns in a table that calls them otherwise, if any names are given.
    pub fn renamed(&self, names: &[String]) -> Result<Self> {
        match names.len() {
            0 => Ok(self.clone()),
            count if count == self.block.len() => Ok(Self { block: names.into() }),
            _ => Err(usage("--second-block must name as many columns as --block")),
        }
    }

    pub fn keys<'a>(&self, origin: &'a Origin) -> Result<Option<Keys<'a>>> {
        if self.block.is_empty() {
            return Ok(None);
        }
        let keys = Keys(self.block.iter().map(|name| origin.column(name, "--block")).collect::<Result<_>>()?);
        let mut blank = (0..keys.0[0].len()).filter(|&row| keys.of(row).is_none());
        if let Some(first) = blank.next() {
            let rows =
                counted(1 + blank.count(), "row with a blank --block matches", "rows with a blank --block match");
            note(format!("{}: {rows} nothing, first {}", origin.name, origin.place(first)));
        }
        Ok(Some(keys))
    }

    pub fn of<'a>(&self, origin: &'a Origin) -> Result<Option<Blocks<Key<'a>>>> {
        Ok(self.keys(origin)?.map(|keys| Blocks::new((0..keys.0[0].len()).map(|row| keys.of(row)))))
    }
}

impl<'a> Keys<'a> {
    pub fn of(&self, row: usize) -> Option<Key<'a>> {
        let mut cells = self.0.iter().map(|column| match column.get(row).trim() {
            "" => None,
            cell if cell.is_ascii() || is_nfc(cell) => Some(Cow::from(cell)),
            cell => Some(cell.nfc().collect()),
        });
        Some(Key(cells.next()??, cells.collect::<Option<_>>()?))
    }
}
