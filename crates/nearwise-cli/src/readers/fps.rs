//! FPS, the fingerprint format of chemfp: headers that begin with `#`, then hex digits, a tab and an id on each line.

use anyhow::{Context, Result, bail};
use nearwise::any::Items;
use nearwise::{Codes, Flaw, Strings};

use super::origin::Numbering;
use super::{Input, Origin, lines};

pub fn read(text: &str, name: &str, stated: Option<usize>) -> Result<Input> {
    let (mut bits, mut rows, mut ids) = (None, Vec::new(), Strings::with_capacity(0, 0));
    let mut numbering = Numbering::new("line", 1);
    for (number, line) in (1..).zip(lines::split(text).map(str::trim)).filter(|line| !line.1.is_empty()) {
        if let Some(header) = line.strip_prefix('#') {
            if let Some((_, value)) =
                header.split_once('=').filter(|pair| pair.0.trim().eq_ignore_ascii_case("num_bits"))
            {
                bits = Some(value.trim().parse::<usize>().ok().filter(|&bits| Codes::new(bits).is_ok()).with_context(
                    || format!("line {number}: num_bits must be a number from 1 to {}", Codes::MAX_BITS),
                )?);
            }
            continue;
        }
        let (digits, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        numbering.set(rows.len(), number);
        ids.push(&rest.split('\t').find(|id| !id.is_empty()).map_or_else(|| rows.len().to_string(), str::to_owned));
        rows.push(digits);
    }
    if let Some((own, stated)) = bits.zip(stated).filter(|(own, stated)| own != stated) {
        bail!("num_bits is {own}, but --bits is {stated}");
    }
    let (bits, mut flaws) = (bits.or(stated), Vec::new());
    if let Some(bits) = bits {
        let misfits = rows.iter().enumerate().filter(|row| row.1.is_ascii() && row.1.len() != 2 * bits.div_ceil(8));
        let cause = |digits: usize| format!("{digits} hex digits, where {bits} bits take {}", 2 * bits.div_ceil(8));
        flaws.extend(misfits.map(|(row, digits)| Flaw::new(row, cause(digits.len()))));
    }
    let codes = Codes::from_hex(&rows, bits)?.with_flaws(flaws).lowest_bit_first();
    Ok(Input { items: Items::Bits(codes), origin: Origin::new(name, numbering).labelled(ids) })
}
