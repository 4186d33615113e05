//! The bytes and the text of a file or of standard input, gzipped or not.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail};
use encoding_rs::{DecoderResult, Encoding, UTF_8};
use flate2::read::MultiGzDecoder;

pub fn is_standard_input(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if is_standard_input(path) {
        std::io::stdin().read_to_end(&mut bytes)?;
    } else {
        bytes = std::fs::read(path)?;
    }
    if !bytes.starts_with(&[0x1f, 0x8b]) {
        return Ok(bytes);
    }
    let mut unpacked = Vec::new();
    MultiGzDecoder::new(&bytes[..]).read_to_end(&mut unpacked).context("the gzip data is damaged or cut short")?;
    Ok(unpacked)
}

/// A byte-order mark overrides `encoding`. No byte is ever replaced, as that would change distances.
pub fn decode(bytes: Vec<u8>, encoding: &'static Encoding) -> Result<String> {
    let mut decoder = encoding.new_decoder();
    let room = decoder.max_utf8_buffer_length_without_replacement(bytes.len()).context("the file is too large")?;
    let mut text = String::with_capacity(room);
    let (outcome, _) = decoder.decode_to_string_without_replacement(&bytes, &mut text, true);
    // NUL is valid in most encodings, but it marks a binary file or UTF-16 read as something else.
    let nul = memchr::memchr(0, text.as_bytes());
    if nul.is_some() || outcome != DecoderResult::InputEmpty {
        let line = super::lines::split(&format!("{}.", &text[..nul.unwrap_or(text.len())])).count();
        let example = if nul.is_some() {
            "utf-16le"
        } else if encoding == UTF_8 {
            "windows-1252"
        } else {
            "utf-8"
        };
        bail!("line {line} is not {} text; name its encoding, as in --encoding {example}", decoder.encoding().name());
    }
    Ok(text)
}
