//! What a line, a cell or an argument stands for, where that is not numbers.

use anyhow::Result;
use clap::ValueEnum;
use nearwise::any::{Items, Kind};
use nearwise::{Codes, Flaw, TokenSets};

use super::{Origin, Shape, texts};
use crate::terminal::quoted;
use crate::usage;

/// The rows that are looked at to tell how they are written.
const SAMPLE: usize = 1000;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Notation {
    /// Strings
    Text,
    /// Bits in hex digits
    Hex,
    /// 64 bits as a signed or unsigned decimal integer
    Integer,
    /// Bits as 0 and 1
    Binary,
    /// Sets of tokens
    Tokens,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Reading")]
pub struct Cells {
    /// What each line, cell or argument holds
    #[arg(long = "as", value_name = "WHAT")]
    pub notation: Option<Notation>,
    /// The width of hex codes, which may then have lost their leading zeros
    #[arg(long, value_name = "N")]
    pub bits: Option<usize>,
    /// The characters between tokens [default: spaces]
    #[arg(long, value_name = "CHARACTERS")]
    split: Option<String>,
    /// Compare text without the spaces around it
    #[arg(long)]
    trim: bool,
}

impl Cells {
    /// The kind of the items, as far as these options and the others settle it.
    pub fn kind(&self, stated: Option<Kind>) -> Result<Option<Kind>> {
        let kind = match self.notation {
            None => return Ok(stated.or(self.bits.map(|_| Kind::Bits))),
            Some(Notation::Text) => stated.filter(|&kind| kind == Kind::Peptides).unwrap_or(Kind::Text),
            Some(Notation::Tokens) => Kind::Sets,
            Some(_) => Kind::Bits,
        };
        match stated {
            Some(other) if other != kind => Err(usage(format!("--as gives {}, not {}", kind.name(), other.name()))),
            _ => Ok(Some(kind)),
        }
    }

    /// An option that does not apply to such items, and what it applies to.
    pub fn unused(&self, Shape { kind, notation, .. }: Shape) -> Option<(&'static str, &'static str)> {
        let options = [
            (self.trim && !matches!(kind, Kind::Text | Kind::Peptides), "--trim", "text"),
            (self.bits.is_some() && notation != Some(Notation::Hex), "--bits", "hex codes"),
            (self.split.is_some() && kind != Kind::Sets, "--split", "tokens"),
        ];
        options.into_iter().find(|option| option.0).map(|option| (option.1, option.2))
    }

    /// Settles the shape's notation, which the queries then follow.
    pub fn read<'a>(
        &self,
        rows: impl Iterator<Item = &'a str> + Clone,
        shape: &mut Shape,
        origin: &Origin,
    ) -> Result<Items> {
        let sample = || Vec::from_iter(rows.clone().map(str::trim).filter(|row| !row.is_empty()).take(SAMPLE));
        if shape.is_guessed && looks_like_hex(&sample()) {
            return Err(usage("the rows look like hex codes; give --as hex to compare their bits, or --as text"));
        }
        if shape.kind == Kind::Sets {
            return Ok(Items::Sets(self.token_sets(rows)));
        }
        if shape.kind != Kind::Bits {
            return Ok(texts::items(rows, self.trim || shape.kind == Kind::Peptides, origin));
        }
        let notation = shape.notation.or(self.bits.map(|_| Notation::Hex));
        if notation.is_none() && !looks_like_integers(&sample()) {
            return Err(usage("say how the bits are written: --as hex, --as integer or --as binary"));
        }
        Ok(Items::Bits(match shape.notation.insert(notation.unwrap_or(Notation::Integer)) {
            Notation::Hex => Codes::from_hex(rows, self.bits)?,
            Notation::Binary => binary(rows)?,
            _ => integers(rows),
        }))
    }

    fn token_sets<'a>(&self, rows: impl Iterator<Item = &'a str>) -> TokenSets {
        let parts = |c: char| self.split.as_ref().map_or(c.is_whitespace(), |split| split.contains(c));
        let mut sets = TokenSets::new();
        for row in rows {
            let mut tokens = row.split(parts).map(str::trim).filter(|token| !token.is_empty()).peekable();
            if tokens.peek().is_some() { sets.push(tokens) } else { sets.push_invalid(Flaw::MISSING) }
        }
        sets
    }
}

/// Nearly all are hex digits, as many as a hash has, and neither words nor decimal numbers.
fn looks_like_hex(sample: &[&str]) -> bool {
    let digits = sample.iter().map(|row| row.trim_start_matches("0x").as_bytes());
    let codes = Vec::from_iter(digits.filter(|row| row.len() >= 8 && row.iter().all(u8::is_ascii_hexdigit)));
    let has = |is: fn(&u8) -> bool| codes.iter().any(|code| code.iter().any(is));
    4 * codes.len() >= 3 * sample.len() && has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic)
}

/// Most are numbers, none has a hex letter or a leading zero, and they are not binary digits of one length.
fn looks_like_integers(sample: &[&str]) -> bool {
    let is_other_digits = |row: &&str| {
        let is_hex = row.trim_start_matches("0x").bytes().all(|digit| digit.is_ascii_hexdigit());
        is_hex && (row.parse::<i128>().is_err() || (row.len() > 1 && row.starts_with('0')))
    };
    let numbers = sample.iter().filter(|row| row.replace(',', ".").parse::<f64>().is_ok()).count();
    let is_binary = sample.first().is_some_and(|first| {
        first.len() > 2 && sample.iter().all(|row| row.len() == first.len() && row.trim_matches(['0', '1']).is_empty())
    });
    2 * numbers >= sample.len() && !is_binary && !sample.iter().any(is_other_digits)
}

fn integers<'a>(rows: impl Iterator<Item = &'a str>) -> Codes {
    let mut codes = Codes::from_integers([]);
    for row in rows.map(str::trim) {
        let integer = match row.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16),
            None => row.parse().or_else(|_| row.parse().map(i64::cast_unsigned)),
        };
        match integer {
            Ok(integer) => codes.push_bytes(&integer.to_be_bytes()),
            Err(_) if row.is_empty() => codes.push_invalid(Flaw::MISSING),
            Err(_) if row.contains(['.', ',', 'e', 'E']) && row.replace(',', ".").parse::<f64>().is_ok() => {
                codes.push_invalid(format!(
                    "{} is a float, which cannot hold 64 bits; save the codes as text",
                    quoted(row)
                ));
            }
            Err(_) => codes.push_invalid(format!("{} is not a 64-bit integer", quoted(row))),
        }
    }
    codes
}

fn binary<'a>(rows: impl Iterator<Item = &'a str> + Clone) -> nearwise::Result<Codes> {
    let mut lengths =
        Vec::from_iter(rows.clone().map(|row| row.trim().len()).filter(|&length| length > 0).take(SAMPLE));
    lengths.sort_unstable();
    let (width, mut bits, mut flaws) = (lengths.get(lengths.len() / 2).copied().unwrap_or(1), Vec::new(), Vec::new());
    Codes::new(width)?;
    for (at, row) in rows.map(str::trim).enumerate() {
        match row.chars().find(|digit| !matches!(digit, '0' | '1')) {
            None if row.len() == width => bits.extend(row.bytes().map(|digit| digit - b'0')),
            None if row.is_empty() => flaws.push(Flaw::new(at, Flaw::MISSING)),
            None => flaws.push(Flaw::new(at, format!("{} bits, where rows have {width}", row.len()))),
            Some(bad) => flaws.push(Flaw::new(at, format!("{bad:?} is not 0 or 1"))),
        }
        bits.resize((at + 1) * width, 0);
    }
    Ok(Codes::from_bits(&bits, width)?.with_flaws(flaws))
}
