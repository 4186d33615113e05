//! Reading a file that is larger than memory, in parts that are each a small file of the same format.

use std::io::{BufRead, BufReader, Cursor, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use nearwise::any::Kind;
use npyz::{NpyHeader, Order};

use crate::readers::source::{self, Source};
use crate::readers::{Format, Input, Reader, Role, is_standard_input};
use crate::usage;

/// How much of the input is read at a time.
#[derive(Clone, Copy)]
pub enum Parts {
    Files,
    /// About so many bytes.
    Of(usize),
    /// The same, but a file whose format cannot be cut is read whole.
    WherePossible(usize),
}

enum Cutter {
    Lines,
    Fvecs,
    /// The type of a value, the axes after the first, the bytes of a row, and the rows to come.
    Npy(String, String, usize, usize),
}

impl Cutter {
    fn new(format: Format, source: &mut Source) -> Result<Self> {
        match format {
            Format::Lines | Format::Jsonl => Ok(Self::Lines),
            Format::Fvecs => Ok(Self::Fvecs),
            Format::Npy => {
                let header = NpyHeader::from_reader(source).context("not a .npy file, or a damaged one")?;
                let (rows, axes) = header.shape().split_first().context("the array has no axis")?;
                ensure!(
                    header.order() == Order::C || axes.is_empty(),
                    "an array in Fortran order cannot be read in parts"
                );
                let size = |value: usize| axes.iter().try_fold(value, |size, &axis| size.checked_mul(axis as usize));
                let size = header.dtype().num_bytes().and_then(size).filter(|&size| size > 0);
                let axes = String::from_iter(axes.iter().map(|axis| format!("{axis},")));
                Ok(Self::Npy(
                    header.dtype().descr(),
                    axes,
                    size.context("the array has no rows of numbers")?,
                    *rows as usize,
                ))
            }
            _ => Err(Self::refusal()),
        }
    }

    fn refusal() -> anyhow::Error {
        usage(
            "--segment-mb reads lines in UTF-8, JSON Lines, .npy and .fvecs in parts; give other data as several small files, with --segment-mb 0",
        )
    }

    /// About so many bytes, and the lines or rows in them.
    fn next(&mut self, source: &mut Source, bytes: usize) -> Result<(Vec<u8>, usize)> {
        let mut part = Vec::new();
        let mut read = |part: &mut Vec<u8>, bytes: usize| source.take(bytes as u64).read_to_end(part);
        match self {
            Self::Lines => {
                read(&mut part, bytes)?;
                source.read_until(b'\n', &mut part)?;
                let lines = memchr::memchr_iter(b'\n', &part).count();
                Ok((part, lines))
            }
            Self::Fvecs => {
                read(&mut part, 4)?;
                let size = 4 + 4 * part.first_chunk().map_or(0, |&width| u32::from_le_bytes(width) as usize);
                read(&mut part, bytes.div_ceil(size) * size - 4)?;
                Ok((part, bytes.div_ceil(size)))
            }
            Self::Npy(kind, axes, size, left) => {
                let rows = bytes.div_ceil(*size).min(*left);
                let header = format!("{{'descr': {kind}, 'fortran_order': False, 'shape': ({rows},{axes})}}\n");
                part = [b"\x93NUMPY\x02\x00", &(header.len() as u32).to_le_bytes()[..], header.as_bytes()].concat();
                *left -= rows;
                // One byte more at the end shows data that should not be there.
                read(&mut part, rows * *size + usize::from(*left == 0))?;
                Ok((part, rows))
            }
        }
    }

    fn is_done(&self, source: &mut Source) -> Result<bool> {
        Ok(if let Self::Npy(.., left) = self { *left == 0 } else { source.fill_buf()?.is_empty() })
    }
}

impl Reader<'_> {
    pub(super) fn each_part(
        &mut self,
        path: &Path,
        parts: Parts,
        each: &mut dyn FnMut(&mut Self, Input) -> Result<()>,
    ) -> Result<()> {
        let (Parts::Of(bytes) | Parts::WherePossible(bytes)) = parts else {
            let input = self.file(path, Role::Data)?;
            return each(self, input);
        };
        let name = if is_standard_input(path) { "standard input".into() } else { path.display().to_string() };
        let mut source = source::open(path).with_context(|| name.clone())?;
        let format = self.format_to_cut(&mut source, path).with_context(|| name.clone())?;
        if matches!(parts, Parts::WherePossible(_)) && format.is_none() {
            let input = self.parse_source(source, path, &name, Role::Data).with_context(|| name.clone())?;
            return each(self, input);
        }
        let cutter = format.ok_or_else(Cutter::refusal).and_then(|format| Cutter::new(format, &mut source));
        let mut cutter = cutter.with_context(|| name.clone())?;
        let mut before = 0;
        loop {
            let (part, count) = cutter.next(&mut source, bytes).with_context(|| name.clone())?;
            let part = BufReader::new(Box::new(Cursor::new(part)) as Box<dyn Read>);
            let place = || if before == 0 { name.clone() } else { format!("{name}, after its first {before} rows") };
            let mut input = self.parse_source(part, path, &name, Role::Data).with_context(place)?;
            if self.met_delimited || self.met_proteins {
                return Err(Cutter::refusal());
            }
            input.origin.numbering.jumps.iter_mut().for_each(|jump| jump.1 += before);
            each(self, input)?;
            before += count;
            if cutter.is_done(&mut source).with_context(|| name.clone())? {
                return Ok(());
            }
        }
    }

    /// The format of a source, if that can be read in parts.
    fn format_to_cut(&self, source: &mut Source, path: &Path) -> Result<Option<Format>> {
        let (head, named) = (source.fill_buf()?, Format::of_name(path));
        let stated = self.options.input_format.filter(|_| named.is_none() || self.all_extensions_known);
        let format = stated.or(Format::of_head(head)?).or(named).unwrap_or(Format::Lines);
        let encoding = encoding_rs::Encoding::for_bom(head).map(|mark| mark.0).or(self.options.encoding);
        let is_ascii = encoding.is_none_or(|encoding| encoding.is_ascii_compatible());
        let start = head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(head).trim_ascii_start();
        let is_table = (self.options.table_option().is_some() || self.whole.is_some()) && !start.starts_with(b"{");
        let may_be_fasta = self.shape.kind == Kind::Peptides || (self.shape.is_guessed && named.is_none());
        let can_be_cut = match format {
            Format::Lines => is_ascii && !is_table && !(may_be_fasta && start.starts_with(b">")),
            Format::Jsonl => is_ascii,
            format => matches!(format, Format::Npy | Format::Fvecs),
        };
        Ok(can_be_cut.then_some(format))
    }
}
