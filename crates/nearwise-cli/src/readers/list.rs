//! Items written one to a line or one to an argument.

use anyhow::Result;
use nearwise::any::Kind;
use nearwise::{Flaw, Strings};

use super::numbers::{Decimal, Numbers};
use super::{Cells, Input, Origin, Shape};
use crate::terminal::counted;

pub fn read(rows: Strings, shape: &mut Shape, options: &Cells, mut origin: Origin) -> Result<Input> {
    let each = || (0..rows.len()).map(|row| rows.get(row));
    let numbers = match shape.kind {
        Kind::Places => {
            origin.columns = vec!["lat".into(), "lon".into()];
            numbers(each(), 2, "a place is written lat,lon")
        }
        Kind::Vectors => {
            let numbers = vectors(each, shape.width);
            origin.columns = (1..=numbers.width).map(|number| number.to_string()).collect();
            numbers
        }
        _ => return Ok(Input { items: options.read(each(), shape, &origin)?, origin: origin.labelled(rows) }),
    };
    Ok(Input { items: numbers.finish(shape.kind)?, origin: origin.labelled(rows) })
}

/// Without a `width`, the first row sets it.
pub fn vectors<'a, I: Iterator<Item = &'a str>>(rows: impl Fn() -> I, width: Option<usize>) -> Numbers {
    let width = width.or_else(|| rows().map(|row| cells(row).len()).find(|&width| width > 0)).unwrap_or(1);
    numbers(rows(), width, &format!("the vectors have {width}"))
}

fn numbers<'a>(rows: impl Iterator<Item = &'a str>, width: usize, expected: &str) -> Numbers {
    let mut numbers = Numbers::with_capacity(0, width);
    for cells in rows.map(cells) {
        match cells.len() {
            0 => numbers.push_flawed(None, Flaw::MISSING.into()),
            count if count == width => numbers.push(cells.into_iter(), Decimal::Point),
            count => numbers.push_flawed(None, format!("{}, but {expected}", counted(count, "value", "values"))),
        }
    }
    numbers
}

/// The values of `1,2`, `1 2` or `[1, 2]`.
fn cells(row: &str) -> Vec<&str> {
    let row = row.trim().trim_start_matches(['[', '(']).trim_end_matches([']', ')', ',']);
    if row.contains(',') { row.split(',').collect() } else { row.split_whitespace().collect() }
}
