//! Finding columns by the names that users give.

use anyhow::Result;
use unicode_normalization::UnicodeNormalization;

use crate::terminal::quoted;
use crate::usage;

/// The most names that a message lists.
const LISTED: usize = 40;

/// The columns' names as typed.
pub struct Header(pub Vec<String>);

/// A name without its case, its spacing, and the `#` that marks some headers as comments.
pub fn key(name: &str) -> String {
    let letters = name.trim_start().trim_start_matches('#').nfkc();
    letters.filter(|&c| !c.is_whitespace() && c != '_').flat_map(char::to_lowercase).collect()
}

/// The 3 of `#3`, which stands for the third column.
pub fn number(name: &str) -> Option<usize> {
    name.strip_prefix('#')?.parse().ok()
}

impl Header {
    /// By the exact name, as `#3` for the third, or else by its key.
    pub fn look_up(&self, name: &str) -> Result<Option<usize>> {
        let matching = |is: &dyn Fn(&str) -> bool| Vec::from_iter((0..self.0.len()).filter(|&at| is(&self.0[at])));
        let mut found = matching(&|known| known == name);
        if found.is_empty() {
            if let Some(number) = number(name) {
                return Ok(number.checked_sub(1).filter(|&column| column < self.0.len()));
            }
            let wanted = key(name);
            found = matching(&|known| key(known) == wanted);
        }
        if let [one, another, ..] = found[..] {
            let (name, one, another) = (quoted(name), one + 1, another + 1);
            return Err(usage(format!("several columns are called {name}; name one as '#{one}' or '#{another}'")));
        }
        Ok(found.pop())
    }

    pub fn find(&self, name: &str) -> Result<usize> {
        self.look_up(name)?.ok_or_else(|| {
            usage(format!("no column {}; {} (--header-line picks another header)", quoted(name), self.listing()))
        })
    }

    /// One column, or those of `first..last`.
    pub fn find_range(&self, name: &str) -> Result<std::ops::RangeInclusive<usize>> {
        let (first, last) = match name.split_once("..") {
            Some(ends) if self.look_up(name)?.is_none() => ends,
            _ => (name, name),
        };
        let range = self.find(first)?..=self.find(last)?;
        if range.is_empty() {
            return Err(usage(format!("column {} comes after {}", quoted(first), quoted(last))));
        }
        Ok(range)
    }

    /// The columns that have a name: not a data frame's index, nor what follows a trailing separator.
    pub fn named(&self) -> impl Iterator<Item = usize> {
        let is_own = |name: &str| !name.trim().is_empty() && !name.starts_with("__index_level_");
        (0..self.0.len()).filter(move |&column| is_own(&self.0[column]))
    }

    /// What to call a column, even one without a name.
    pub fn name(&self, column: usize) -> String {
        match self.0[column].trim() {
            "" => format!("#{}", column + 1),
            name => name.into(),
        }
    }

    pub fn shown(&self, column: usize) -> String {
        quoted(&self.name(column))
    }

    pub fn listing(&self) -> String {
        let (count, shown) = (self.0.len(), |column| self.shown(column));
        let names = Vec::from_iter((0..count.min(LISTED)).map(shown)).join(", ");
        match count {
            ..=LISTED => format!("the columns are {names}"),
            _ => format!("the {count} columns are {names} and on to {}", shown(count - 1)),
        }
    }
}
