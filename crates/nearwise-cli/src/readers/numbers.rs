//! Numbers as people write them, and rows of them.

use nearwise::any::{Items, Kind};
use nearwise::{Codes, Flaw, Matrix, Places};

use crate::terminal::quoted;

/// The mark before a number's fraction. The other one, a space or an apostrophe may stand between thousands.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Decimal {
    #[value(alias = ".")]
    Point,
    #[value(alias = ",")]
    Comma,
}

impl Decimal {
    /// The marks under which a cell is a number, if it holds one of them.
    pub fn readings(cell: &str) -> impl Iterator<Item = Self> {
        let marked = cell.contains(['.', ',']);
        [Self::Point, Self::Comma].into_iter().filter(move |mark| marked && mark.parse(cell).is_ok())
    }

    /// The value, or the cause of a flaw.
    pub fn parse(self, cell: &str) -> Result<f64, String> {
        let cell = cell.trim();
        if self == Self::Point
            && let Ok(value) = cell.parse()
        {
            return checked(cell, value);
        }
        let plain = self.plain(cell).unwrap_or_default();
        plain.parse().map_err(|_| no_number(cell)).and_then(|value| checked(&plain, value))
    }

    /// The cell in Rust's spelling, unless its thousands are marked in the wrong places.
    fn plain(self, cell: &str) -> Option<String> {
        let (mark, other) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        let (sign, cell) = cell.strip_prefix(['-', '\u{2212}']).map_or(("", cell), |rest| ("-", rest));
        let (whole, fraction) = cell.split_once(mark).map_or((cell, None), |parts| (parts.0, Some(parts.1)));
        let mut groups = whole.split([other, ' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}']);
        let first = groups.next()?;
        let leads = (1..=3).contains(&first.trim_start_matches('+').len()) && !first.starts_with('0');
        let mut plain = String::with_capacity(cell.len() + 1) + sign + first;
        for group in groups {
            (leads && group.len() == 3 && group.bytes().all(|byte| byte.is_ascii_digit())).then_some(())?;
            plain += group;
        }
        plain.extend(fraction.into_iter().flat_map(|fraction| [".", fraction]));
        Some(plain.replace('\u{2212}', "-"))
    }
}

fn no_number(cell: &str) -> String {
    match Decimal::Comma.plain(cell).xor(Decimal::Point.plain(cell)).is_some_and(|plain| plain.parse::<f64>().is_ok()) {
        true => format!("{} has another decimal mark than expected; see --decimal", quoted(cell)),
        false => format!("{} is not a number", quoted(cell)),
    }
}

/// A long integer is likely a code, which rounding would merge with its neighbours.
fn checked(plain: &str, value: f64) -> Result<f64, String> {
    let is_long = (2f64.powi(53)..=2f64.powi(64)).contains(&value.abs());
    is_long.then(|| plain.parse().ok()).flatten().map_or(Ok(value), exact)
}

pub fn exact(integer: i128) -> Result<f64, String> {
    let value = integer as f64;
    if value as i128 == integer { Ok(value) } else { Err(format!("float64 cannot hold {integer} exactly")) }
}

/// Rows of numbers on their way to being vectors or places.
pub struct Numbers {
    pub width: usize,
    are_singles: bool,
    rows: usize,
    values: Vec<f64>,
    flaws: Vec<Flaw>,
}

impl Numbers {
    pub fn with_capacity(rows: usize, width: usize) -> Self {
        Self { width, are_singles: false, rows: 0, values: Vec::with_capacity(rows * width), flaws: Vec::new() }
    }

    /// Takes `width` cells. A blank one makes the row missing, but does not excuse a bad one.
    pub fn push<'a>(&mut self, cells: impl Iterator<Item = &'a str>, decimal: Decimal) {
        let mut missing = false;
        for (column, cell) in cells.enumerate() {
            if cell.trim_start().is_empty() {
                missing = true;
                continue;
            }
            match decimal.parse(cell) {
                Ok(value) => self.values.push(value),
                Err(cause) => return self.push_flawed(Some(column), cause),
            }
        }
        if missing { self.push_flawed(None, Flaw::MISSING.into()) } else { self.rows += 1 }
    }

    pub fn push_flawed(&mut self, column: Option<usize>, cause: String) {
        self.flaws.push(Flaw { row: self.rows, column, cause });
        self.values.truncate(self.rows * self.width);
        self.rows += 1;
        self.values.resize(self.rows * self.width, 0.0);
    }

    /// Gives the values of some columns back the precision that they were stored in. The flags repeat along a row.
    pub fn round_to_single(&mut self, are_singles: &[bool]) {
        let values = self.values.iter_mut().zip(are_singles.iter().cycle());
        values.filter(|value| *value.1).for_each(|(value, _)| *value = f64::from(*value as f32));
        self.are_singles = !are_singles.contains(&false);
    }

    pub fn finish(self, kind: Kind) -> nearwise::Result<Items> {
        if kind == Kind::Bits {
            let bad = self.values.iter().enumerate().filter(|entry| *entry.1 != 0.0 && *entry.1 != 1.0);
            let flaw = |(at, value)| Flaw {
                row: at / self.width,
                column: Some(at % self.width),
                cause: format!("{value} is not 0 or 1"),
            };
            let codes = Codes::from_bits(&Vec::from_iter(self.values.iter().map(|&value| value == 1.0)), self.width)?;
            return Ok(Items::Bits(codes.with_flaws(bad.map(flaw).collect()).with_flaws(self.flaws)));
        }
        if kind != Kind::Places && self.are_singles {
            let values = Vec::from_iter(self.values.iter().map(|&value| value as f32));
            return Ok(Items::Vectors(Matrix::new(values, self.width)?.with_flaws(self.flaws)));
        } else if kind != Kind::Places {
            return Ok(Items::Vectors(Matrix::new(self.values, self.width)?.with_flaws(self.flaws)));
        }
        let (lat, lon): (Vec<_>, Vec<_>) = self.values.as_chunks().0.iter().map(|&[lat, lon]| (lat, lon)).unzip();
        Ok(Items::Places(Places::new(&lat, &lon)?.with_flaws(self.flaws)))
    }
}

#[cfg(test)]
mod tests {
    use super::Decimal::{self, Comma, Point};

    #[test]
    fn a_cell_is_read_under_the_marks_that_fit_it() {
        let cases: [(&str, &[(Decimal, f64)]); 12] = [
            (" 1.5 ", &[(Point, 1.5)]),
            ("\u{2212}1,5e-1", &[(Comma, -0.15)]),
            ("1,234", &[(Point, 1234.0), (Comma, 1.234)]),
            ("-1.234", &[(Point, -1.234), (Comma, -1234.0)]),
            ("0,234", &[(Comma, 0.234)]),
            ("1234.567", &[(Point, 1234.567)]),
            ("1.234.567", &[(Comma, 1234567.0)]),
            ("1\u{a0}234,5", &[(Comma, 1234.5)]),
            ("1'234.5", &[(Point, 1234.5)]),
            ("1,2,3", &[]),
            ("--1.5", &[]),
            ("1.5 km", &[]),
        ];
        for (cell, expected) in cases {
            let found = Vec::from_iter(Decimal::readings(cell).map(|mark| (mark, mark.parse(cell).unwrap())));
            assert_eq!(found, expected, "{cell}");
        }
    }
}
