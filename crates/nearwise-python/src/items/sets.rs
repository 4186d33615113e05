//! Bit strings and sets of tokens.

use std::fmt::Write;

use nearwise::{Codes, Flaw, TokenSets};
use numpy::{PyArray1, PyArray2, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyFloat, PyList, PyString, PyTuple};

use super::arrow::{Cell, Column, Kind, NOT_UTF8, cells, lists};
use super::{flaws, is_missing, strings};
use crate::calls::raise;

/// From hex strings and their bits, or from an array in C order and its flaws. A table holds bytes, or with `True` a
/// bit in each, and a column holds integers.
pub fn codes(given: &Bound<PyAny>) -> PyResult<Codes> {
    let (rows, detail, flawed): (Bound<PyAny>, Bound<PyAny>, _) = given.extract()?;
    let (codes, flaws) = if rows.is_instance_of::<PyList>() || rows.is_instance_of::<Column>() {
        let strings = strings(&rows)?;
        (Codes::from_hex((0..strings.len()).map(|row| strings.get(row)), detail.extract()?), strings.flaws().into())
    } else if let Ok(integers) = rows.cast::<PyArray1<u64>>() {
        (Ok(Codes::from_integers(integers.try_readonly()?.as_slice()?.iter().copied())), flaws(flawed))
    } else {
        let table = rows.cast::<PyArray2<u8>>()?.try_readonly()?;
        let read = if detail.extract()? { Codes::from_bits } else { Codes::from_bytes };
        (read(table.as_slice()?, table.shape()[1]), flaws(flawed))
    };
    Ok(codes.map_err(raise)?.with_flaws(flaws))
}

/// From a list of iterables, or a column of lists.
pub fn token_sets(given: &Bound<PyAny>) -> PyResult<TokenSets> {
    let Ok(list) = given.cast::<PyList>() else { return column_of_sets(given.py(), given.cast::<Column>()?.get()) };
    let (mut sets, mut keys) = (TokenSets::new(), Vec::<String>::new());
    for set in list.iter() {
        match spell_all(&set, &mut keys)? {
            Ok(count) => sets.push(&keys[..count]),
            Err(cause) => sets.push_invalid(cause),
        }
        list.py().check_signals()?;
    }
    Ok(sets)
}

fn column_of_sets(py: Python, column: &Column) -> PyResult<TokenSets> {
    column.require(&[Kind::Tokens, Kind::Vectors])?;
    let (mut sets, mut keys) = (TokenSets::new(), Vec::<String>::new());
    for chunk in &column.chunks {
        let (members, span) = lists(chunk).expect("it is a column of lists");
        let members = cells(members);
        for span in (0..chunk.len()).map(span) {
            let spelt = span.ok_or(Flaw::MISSING).and_then(|span| {
                keys.resize_with(keys.len().max(span.len()), String::new);
                for (at, key) in span.clone().zip(&mut keys) {
                    key.clear();
                    spell_cell(members(at), key, 0)?;
                }
                Ok(span.len())
            });
            match spelt {
                Ok(count) => sets.push(&keys[..count]),
                Err(cause) => sets.push_invalid(cause),
            }
            py.check_signals()?;
        }
    }
    Ok(sets)
}

/// Puts the set's tokens in the first `keys`, and says how many they are, or why it is no set.
fn spell_all(set: &Bound<PyAny>, keys: &mut Vec<String>) -> PyResult<Result<usize, String>> {
    let is_no_set =
        set.is_instance_of::<PyString>() || set.is_instance_of::<PyBytes>() || set.is_instance_of::<PyDict>();
    let Some(tokens) = set.try_iter().ok().filter(|_| !is_no_set) else {
        let advice = if set.is_instance_of::<PyString>() { "; split it into tokens" } else { "" };
        let cause = format!("expected a set of tokens, not {}{advice}", set.get_type().name()?);
        return Ok(Err(if is_missing(set)? { Flaw::MISSING.into() } else { cause }));
    };
    let mut count = 0;
    for token in tokens {
        keys.resize_with(keys.len().max(count + 1), String::new);
        keys[count].clear();
        let token = token?;
        if !spell(&token, &mut keys[count], 0) {
            return Ok(Err(format!(
                "a token must be a str, bytes, a number or a tuple of them, not {:.40}",
                token.repr()?.to_string()
            )));
        }
        count += 1;
    }
    Ok(Ok(count))
}

/// Writes a token so that two are spelt alike exactly if Python takes them for equal. Plain text stands for itself,
/// and anything else begins with NUL and says where it ends.
fn spell(token: &Bound<PyAny>, key: &mut String, depth: usize) -> bool {
    let cell = if let Ok(text) = token.cast::<PyString>() {
        return text.to_str().is_ok_and(|text| spell_text(text, key, depth).is_ok());
    } else if let Ok(bytes) = token.cast::<PyBytes>() {
        Cell::Bytes(bytes.as_bytes())
    } else if let Ok(parts) = token.cast::<PyTuple>() {
        return depth < 32
            && write!(key, "\0t{}:", parts.len()).is_ok()
            && parts.iter().all(|part| spell(&part, key, depth + 1));
    } else if !token.is_instance_of::<PyFloat>()
        && let Ok(integer) = token.extract::<i128>()
    {
        Cell::Integer(integer)
    } else if !token.is_instance_of::<PyFloat>()
        && let Ok(integer) = token.call_method0("__index__")
    {
        return write!(key, "\0n{integer};").is_ok();
    } else {
        match token.extract::<f64>() {
            Ok(number) if token.eq(number).unwrap_or(false) => Cell::Float(number),
            _ => return false,
        }
    };
    spell_cell(cell, key, depth).is_ok()
}

fn spell_cell(token: Cell, key: &mut String, depth: usize) -> Result<(), &'static str> {
    let written = match token {
        Cell::Null => return Err("a token is missing"),
        Cell::Float(number) if number.is_nan() => return Err("a token is NaN"),
        Cell::Text(text) => spell_text(str::from_utf8(text).or(Err(NOT_UTF8))?, key, depth),
        Cell::Bytes(bytes) => write!(key, "\0b{}:{}", bytes.len(), bytes.escape_ascii()),
        Cell::Bool(truth) => write!(key, "\0n{};", u8::from(truth)),
        Cell::Integer(integer) => write!(key, "\0n{integer};"),
        Cell::Float(number) if number.fract() == 0.0 => write!(key, "\0n{:.0};", number + 0.0),
        Cell::Float(number) => write!(key, "\0n{number};"),
    };
    written.or(Err("a token cannot be spelt"))
}

fn spell_text(text: &str, key: &mut String, depth: usize) -> std::fmt::Result {
    if depth == 0 && !text.starts_with('\0') { key.write_str(text) } else { write!(key, "\0s{}:{text}", text.len()) }
}
