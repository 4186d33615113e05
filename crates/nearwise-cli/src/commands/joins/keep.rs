//! `--keep`: the order in which rows get to represent their groups.

use std::cmp::Ordering;
use std::str::FromStr;

use anyhow::Result;

use crate::readers::Origin;

#[derive(Clone)]
pub enum Keep {
    First,
    Last,
    Max(String),
    Min(String),
}

impl FromStr for Keep {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split_once(':').unwrap_or((text, "")) {
            ("first", "") => Ok(Self::First),
            ("last", "") => Ok(Self::Last),
            ("max", column) if !column.is_empty() => Ok(Self::Max(column.into())),
            ("min", column) if !column.is_empty() => Ok(Self::Min(column.into())),
            _ => Err("expected first, last, max:COLUMN or min:COLUMN"),
        }
    }
}

impl Keep {
    pub fn column(&self) -> Option<&str> {
        if let Self::Max(column) | Self::Min(column) = self { Some(column) } else { None }
    }

    /// `None` is the order of the file, which also breaks ties.
    pub fn order(&self, origin: &Origin, rows: usize, skip_invalid: bool) -> Result<Option<Vec<usize>>> {
        Ok(match self {
            Self::First => None,
            Self::Last => Some((0..rows).rev().collect()),
            Self::Max(column) | Self::Min(column) => Some(self.sorted(&origin.sortable(column, skip_invalid)?)),
        })
    }

    /// Blank cells come last.
    fn sorted<T: PartialOrd>(&self, values: &[Option<T>]) -> Vec<usize> {
        let mut order = Vec::from_iter(0..values.len());
        order.sort_by(|&a, &b| match (&values[a], &values[b]) {
            (Some(a), Some(b)) => {
                let ascending = a.partial_cmp(b).unwrap_or(Ordering::Equal);
                if matches!(self, Self::Max(_)) { ascending.reverse() } else { ascending }
            }
            (a, b) => a.is_none().cmp(&b.is_none()),
        });
        order
    }
}
