//! Items written one to a line or one to an argument.

use anyhow::Result;
use nearwise::any::Kind;
use nearwise::{Flaw, Strings};

use super::numbers::{Decimal, Numbers};
use super::{Cells, Input, Origin, Shape};
use crate::terminal::counted;

pub fn read(rows: Strings, shape: &mut Shape, options: &Cells, mut origin: Origin) -> Result<Input> {
    let each = || (0..rows.len()).map(|row| rows.get(row));
    let (width, expected) = match shape.kind {
        Kind::Places => {
            origin.columns = vec!["lat".into(), "lon".into()];
            (2, "a place is written lat,lon".into())
        }
        Kind::Vectors => {
            let first = || each().map(|row| cells(row).len()).find(|&width| width > 0);
            let width = shape.width.or_else(first).unwrap_or(1);
            origin.columns = (1..=width).map(|number| number.to_string()).collect();
            (width, format!("the vectors have {width}"))
        }
        _ => return Ok(Input { items: options.read(each(), shape, &origin)?, origin: origin.labelled(rows) }),
    };
    let mut numbers = Numbers::with_capacity(0, width);
    for cells in each().map(cells) {
        match cells.len() {
            0 => numbers.push_flawed(None, Flaw::MISSING.into()),
            count if count == width => numbers.push(cells.into_iter(), Decimal::Point),
            count => numbers.push_flawed(None, format!("{}, but {expected}", counted(count, "value", "values"))),
        }
    }
    Ok(Input { items: numbers.finish(shape.kind)?, origin: origin.labelled(rows) })
}

/// The values of `1,2`, `1 2` or `[1, 2]`.
fn cells(row: &str) -> Vec<&str> {
    let row = row.trim().trim_start_matches(['[', '(']).trim_end_matches([']', ')', ',']);
    if row.contains(',') { row.split(',').collect() } else { row.split_whitespace().collect() }
}
