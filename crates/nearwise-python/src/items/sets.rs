//! Bit strings and sets of tokens.

use std::fmt::Write;

use nearwise::{Codes, Flaw, TokenSets};
use numpy::{PyArray1, PyArray2, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyFloat, PyList, PyString, PyTuple};

use super::{flaws, is_missing, strings};
use crate::calls::raise;

/// From hex strings and their bits, or from an array in C order and its flaws. A table holds bytes, or with `True` a
/// bit in each, and a column holds integers.
pub fn codes(given: &Bound<PyAny>) -> PyResult<Codes> {
    let (rows, detail, flawed): (Bound<PyAny>, Bound<PyAny>, _) = given.extract()?;
    let (codes, flaws) = if let Ok(list) = rows.cast::<PyList>() {
        let strings = strings(list)?;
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

pub fn token_sets(list: &Bound<PyList>) -> PyResult<TokenSets> {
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
    let written = if let Ok(text) = token.cast::<PyString>() {
        match text.to_str() {
            Ok(text) if depth == 0 && !text.starts_with('\0') => key.write_str(text),
            Ok(text) => write!(key, "\0s{}:{text}", text.len()),
            Err(_) => return false,
        }
    } else if let Ok(bytes) = token.cast::<PyBytes>() {
        write!(key, "\0b{}:{}", bytes.as_bytes().len(), bytes.as_bytes().escape_ascii())
    } else if let Ok(parts) = token.cast::<PyTuple>() {
        return depth < 32
            && write!(key, "\0t{}:", parts.len()).is_ok()
            && parts.iter().all(|part| spell(&part, key, depth + 1));
    } else if !token.is_instance_of::<PyFloat>()
        && let Ok(integer) = token.extract::<i128>()
    {
        write!(key, "\0n{integer};")
    } else if !token.is_instance_of::<PyFloat>()
        && let Ok(integer) = token.call_method0("__index__")
    {
        write!(key, "\0n{integer};")
    } else {
        match token.extract::<f64>() {
            Ok(number) if !token.eq(number).unwrap_or(false) => return false,
            Ok(number) if number.fract() == 0.0 => write!(key, "\0n{:.0};", number + 0.0),
            Ok(number) => write!(key, "\0n{number};"),
            Err(_) => return false,
        }
    };
    written.is_ok()
}
