//! Bit strings written in hexadecimal.

use foldhash::HashMap;

use super::Codes;
use super::codes::Form;
use crate::error::{Flaw, Result};

impl Codes {
    /// From hex digits in either case, with or without `0x`. A blank row is missing.
    ///
    /// With `bits`, a row may have lost its leading zeros. Without, a row of another length than most is flawed, as it
    /// may as well be cut short.
    ///
    /// ```
    /// use nearwise::{Bits, Codes, Index};
    ///
    /// let index = Index::build(Bits::hamming(Codes::from_hex(["f", "000000000000000F"], Some(64))?)?)?;
    /// assert_eq!(index.knn(15, 2)?.distances(), [0.0, 0.0]);
    /// # Ok::<(), nearwise::Error>(())
    /// ```
    pub fn from_hex<T: AsRef<str>>(
        rows: impl IntoIterator<Item = T, IntoIter: Clone>,
        bits: Option<usize>,
    ) -> Result<Self> {
        let rows = rows.into_iter();
        let usual = bits.is_none().then(|| usual_length(rows.clone()));
        let mut codes = Self::new(bits.or(usual.map(|digits| 4 * digits)).unwrap_or_default())?;
        let mut bytes = vec![0; codes.bits().div_ceil(8)];
        let is_odd =
            codes.bits().div_ceil(4) % 2 == 1 && rows.clone().all(|row| digits(row.as_ref()).len() != 2 * bytes.len());
        for row in rows {
            match decode(row.as_ref(), usual, &mut bytes) {
                Ok(()) => codes.push_bytes(&bytes),
                Err(cause) => codes.push_invalid(cause),
            }
        }
        Ok(if is_odd { codes.with_form(Form::OddDigits) } else { codes })
    }
}

fn digits(row: &str) -> &str {
    let row = row.trim();
    row.strip_prefix("0x").or(row.strip_prefix("0X")).filter(|digits| !digits.is_empty()).unwrap_or(row)
}

fn usual_length<T: AsRef<str>>(rows: impl Iterator<Item = T>) -> usize {
    let mut counts = HashMap::<usize, (usize, isize)>::default();
    for (at, row) in (0..).zip(rows) {
        counts.entry(digits(row.as_ref()).len()).or_insert((0, -at)).0 += 1;
    }
    counts.into_iter().filter(|entry| entry.0 > 0).max_by_key(|entry| entry.1).map_or(16, |entry| entry.0)
}

fn decode(row: &str, usual: Option<usize>, bytes: &mut [u8]) -> std::result::Result<(), String> {
    let digits = digits(row);
    if digits.is_empty() {
        return Err(Flaw::MISSING.into());
    }
    if !digits.bytes().fold(true, |all, digit| all & digit.is_ascii_hexdigit()) {
        let bad = digits.chars().find(|digit| !digit.is_ascii_hexdigit()).unwrap_or_default();
        return Err(format!("{bad:?} is not a hex digit"));
    }
    if let Some(usual) = usual.filter(|&usual| usual != digits.len()) {
        let found = digits.len();
        return Err(format!(
            "{found} hex digits, where rows have {usual}; if leading zeros were dropped, state the bits"
        ));
    }
    let digits = digits.trim_start_matches('0').as_bytes();
    if digits.len() > 2 * bytes.len() {
        return Err(format!("{} hex digits are more than the {} bits of a row", digits.len(), 8 * bytes.len()));
    }
    bytes.fill(0);
    for (pair, byte) in digits.rchunks(2).zip(bytes.iter_mut().rev()) {
        *byte = pair.iter().fold(0, |byte, digit| byte << 4 | ((digit & 15) + 9 * (digit >> 6)));
    }
    Ok(())
}
