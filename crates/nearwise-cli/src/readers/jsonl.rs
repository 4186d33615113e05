//! JSON Lines: an object on each line, whose keys are the columns.

use std::borrow::Cow;
use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use nearwise::{Flaw, TokenSets};
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::lines;
use super::origin::Numbering;
use super::table::{Header, Table};

/// The column of a line that holds no object.
const BARE: &str = "value";
/// A table with more cells than this may not be nearly all gaps.
const SPARSE_UP_TO: usize = 1 << 24;

pub fn recognizes(text: &str) -> bool {
    let first = lines::split(text).map(str::trim).find(|line| !line.is_empty());
    first.is_some_and(|line| line.starts_with('{') && fields(line).is_ok())
}

/// With `skip_invalid`, a line that is no JSON keeps its row, with its text in the first column.
pub fn read(text: &str, skip_invalid: bool) -> Result<Table> {
    if text.trim_start().strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with('{')) {
        bail!("it holds one JSON array; write an object on each line, as jq -c '.[]' does");
    }
    let rows = || (1..).zip(lines::split(text)).filter(|(_, line)| !line.trim().is_empty());
    let (mut names, mut columns, mut count, mut filled) = (Vec::new(), HashMap::new(), 0usize, 0);
    for (number, line) in rows() {
        let fields = match fields(line) {
            Err(cause) if !skip_invalid => bail!("line {number}: {cause} (--skip-invalid leaves such rows out)"),
            fields => fields.unwrap_or_default(),
        };
        (count, filled) = (count + 1, filled + fields.len() + 1);
        for (at, (key, _)) in fields.into_iter().enumerate() {
            if names.get(at) != Some(&key) && !columns.contains_key(&key) {
                columns.insert(key.clone(), names.len());
                names.push(key);
            }
        }
    }
    ensure!(!names.is_empty(), "no line holds a JSON value, so there are no columns");
    let width = names.len();
    ensure!(
        count.saturating_mul(width) <= SPARSE_UP_TO.max(32 * filled),
        "its lines share too few of their {width} keys"
    );

    let mut table = Table::new(Header(names.iter().map(Cow::to_string).collect()), Numbering::new("line", 1));
    let mut values = Vec::new();
    for (number, line) in rows() {
        table.numbering.set(table.rows(), number);
        values.clear();
        values.resize(width, "null");
        let strings = fields(line).and_then(|fields| {
            for (at, (key, value)) in fields.into_iter().enumerate() {
                values[if names.get(at) == Some(&key) { at } else { columns[&key] }] = value.get();
            }
            values.iter().map(|value| cell(value)).collect::<Result<Vec<_>, _>>()
        });
        match strings {
            Ok(cells) => table.push(cells.iter().map(|(text, is_json)| (&**text, *is_json))),
            Err(cause) if skip_invalid => table.push_damaged(cause, vec![line.into()]),
            Err(cause) => bail!("line {number}: {cause} (--skip-invalid leaves such rows out)"),
        }
        .with_context(|| format!("line {number} is over 4 GB"))?;
    }
    Ok(table)
}

/// Cells that are lists of tokens.
pub fn token_sets<'a>(cells: impl Iterator<Item = &'a str>) -> TokenSets {
    let mut sets = TokenSets::new();
    for list in cells {
        let values = serde_json::from_str::<Vec<&RawValue>>(list).map_err(|_| "expected a list of tokens".to_owned());
        match values.and_then(|values| values.iter().map(|value| cell(value.get())).collect::<Result<Vec<_>, _>>()) {
            Ok(tokens) if !tokens.is_empty() => sets.push(tokens.iter().map(|token| &*token.0)),
            Err(cause) if !list.is_empty() => sets.push_invalid(cause),
            _ => sets.push_invalid(Flaw::MISSING),
        }
    }
    sets
}

/// A string's content, or any other value as it was written; and whether it is the latter.
fn cell(value: &str) -> Result<(Cow<'_, str>, bool), String> {
    match value.strip_prefix('"') {
        None => Ok((if value == "null" { "" } else { value }.into(), true)),
        Some(_) => serde_json::from_str(value)
            .map(|Text(text)| (text, false))
            .map_err(|_| "a string holds a lone surrogate".into()),
    }
}

fn fields(line: &str) -> Result<Vec<(Cow<'_, str>, &RawValue)>, String> {
    let parsed = if line.trim_start().starts_with('{') {
        serde_json::from_str(line).map(|Fields(fields)| fields)
    } else {
        serde_json::from_str(line).map(|value| vec![(BARE.into(), value)])
    };
    parsed.map_err(|error| {
        let (cause, column) = (error.to_string(), error.column());
        let rest = line.get(column.saturating_sub(1)..).unwrap_or_default();
        if rest.starts_with("NaN") || rest.starts_with("Infinity") {
            return format!("JSON has no NaN or Infinity, as at character {column}; write null");
        }
        let cause = cause.split(" at line ").next().unwrap_or_default();
        format!("not one JSON value: {cause} at character {column}")
    })
}

/// Borrowed, unless it has escapes.
struct Text<'a>(Cow<'a, str>);

/// An object's keys and values, in their order.
struct Fields<'a>(Vec<(Cow<'a, str>, &'a RawValue)>);

impl<'a> Deserialize<'a> for Text<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(Self("".into()))
    }
}

impl<'a> Visitor<'a> for Text<'a> {
    type Value = Self;

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("a string")
    }

    fn visit_borrowed_str<E>(self, text: &'a str) -> Result<Self, E> {
        Ok(Self(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Self, E> {
        Ok(Self(text.to_owned().into()))
    }
}

impl<'a> Deserialize<'a> for Fields<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'a> Visitor<'a> for Fields<'a> {
    type Value = Self;

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while let Some((Text(key), value)) = map.next_entry()? {
            self.0.push((key, value));
        }
        Ok(self)
    }
}
