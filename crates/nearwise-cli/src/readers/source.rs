//! The bytes and the text of a file or of standard input, gzipped or not.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::path::Path;

use anyhow::{Context, Result, bail};
use encoding_rs::{DecoderResult, Encoding, UTF_8};
use flate2::read::MultiGzDecoder;

pub fn is_standard_input(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub type Source = BufReader<Box<dyn Read>>;

pub fn open(path: &Path) -> Result<Source> {
    let mut bytes: Box<dyn Read> =
        if is_standard_input(path) { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut head = read_head(&mut bytes)?;
    if head.get_ref().starts_with(&[0x1f, 0x8b]) {
        bytes = Box::new(Gzip(MultiGzDecoder::new(head.chain(bytes))));
        head = read_head(&mut bytes)?;
    }
    Ok(BufReader::with_capacity(1 << 16, Box::new(head.chain(bytes))))
}

/// Enough to tell a format by. A pipe may give it in several reads, but `fill_buf` must show it whole.
fn read_head(bytes: &mut dyn Read) -> io::Result<Cursor<Vec<u8>>> {
    let mut head = Vec::new();
    bytes.take(8).read_to_end(&mut head)?;
    Ok(Cursor::new(head))
}

struct Gzip<R>(MultiGzDecoder<R>);

impl<R: Read> Read for Gzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let explain = |error: io::Error| io::Error::new(error.kind(), "the gzip data is damaged or cut short");
        self.0.read(buffer).map_err(explain)
    }
}

/// A byte-order mark overrides `encoding`. No byte is ever replaced, as that would change distances.
pub fn text(mut source: Source, encoding: &'static Encoding) -> Result<String> {
    let mut bytes = Vec::new();
    source.read_to_end(&mut bytes)?;
    let (marked, mark) = Encoding::for_bom(&bytes).unwrap_or((encoding, 0));
    if marked != UTF_8 || memchr::memchr(0, &bytes).is_some() {
        return decode(&bytes, encoding);
    }
    // Valid UTF-8 needs no second copy.
    bytes.drain(..mark);
    String::from_utf8(bytes).or_else(|invalid| decode(invalid.as_bytes(), UTF_8))
}

fn decode(bytes: &[u8], encoding: &'static Encoding) -> Result<String> {
    let mut decoder = encoding.new_decoder();
    let room = decoder.max_utf8_buffer_length_without_replacement(bytes.len()).context("the file is too large")?;
    let mut text = String::with_capacity(room);
    let (outcome, _) = decoder.decode_to_string_without_replacement(bytes, &mut text, true);
    // NUL is valid in most encodings, but it marks a binary file or UTF-16 read as something else.
    let nul = memchr::memchr(0, text.as_bytes());
    if nul.is_some() || outcome != DecoderResult::InputEmpty {
        let line = super::lines::split(&format!("{}.", &text[..nul.unwrap_or(text.len())])).count();
        if nul.is_some() {
            bail!("line {line} holds a NUL, as binary files do; for UTF-16 text give --encoding utf-16le");
        }
        let example = if decoder.encoding() == UTF_8 { "windows-1252" } else { "utf-8" };
        bail!("line {line} is not {} text; name its encoding, as in --encoding {example}", decoder.encoding().name());
    }
    Ok(text)
}
