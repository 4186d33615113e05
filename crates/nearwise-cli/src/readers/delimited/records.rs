//! Cutting delimited text into records, and counting its lines.

use anyhow::{Result, bail};
use csv_core::{ReadFieldResult, Reader, ReaderBuilder};

/// A cursor over text that ends in a line break. It borrows nothing, so the text behind it may be overwritten.
pub struct Records {
    reader: Reader,
    at: usize,
    next_line: usize,
    buffer: Vec<u8>,
    /// The line on which the record begins.
    pub line: usize,
    /// Where each of its cells ends in [`Self::bytes`].
    pub ends: Vec<usize>,
    /// Whether any of them was in quotes.
    pub is_quoted: bool,
}

impl Records {
    pub fn new(delimiter: u8) -> Self {
        let reader = ReaderBuilder::new().delimiter(delimiter).build();
        Self { reader, at: 0, next_line: 1, buffer: vec![0; 1 << 10], line: 0, ends: Vec::new(), is_quoted: false }
    }

    /// Passes over whole lines, whatever quotes they hold.
    pub fn skip_to(&mut self, text: &[u8], line: usize) {
        while self.next_line < line
            && let Some(length) = memchr::memchr2(b'\n', b'\r', &text[self.at..])
        {
            self.at += length;
            self.pass_line_end(text);
        }
    }

    fn pass_line_end(&mut self, text: &[u8]) {
        self.at += if text[self.at..].starts_with(b"\r\n") { 2 } else { 1 };
        self.next_line += 1;
    }

    /// Moves to the next record, if there is one. An empty line is a record of one empty cell.
    pub fn advance(&mut self, text: &[u8]) -> Result<bool> {
        (self.line, self.is_quoted) = (self.next_line, false);
        self.ends.clear();
        match text.get(self.at) {
            None => return Ok(false),
            Some(b'\n' | b'\r') => self.ends.push(0),
            Some(_) => {
                while !self.read_cell(text)? {
                    self.at += 1;
                }
            }
        }
        self.pass_line_end(text);
        Ok(true)
    }

    /// Stops on the byte that ends the cell, and says whether that also ends the record.
    fn read_cell(&mut self, text: &[u8]) -> Result<bool> {
        let spaces = text[self.at..].iter().take_while(|&&byte| byte == b' ').count();
        let opens_quote = text.get(self.at + spaces) == Some(&b'"');
        let from = self.at + if opens_quote { spaces } else { 0 };
        let start = self.bytes().len();
        let (mut at, mut end) = (from, start);
        let is_last = loop {
            let (outcome, read, written) = self.reader.read_field(&text[at..], &mut self.buffer[end..]);
            (at, end) = (at + read, end + written);
            match outcome {
                ReadFieldResult::Field { record_end } => break record_end,
                ReadFieldResult::OutputFull => self.buffer.resize(2 * self.buffer.len(), 0),
                ReadFieldResult::InputEmpty | ReadFieldResult::End => return self.unclosed(),
            }
        };
        if opens_quote {
            // The reader accepts any quoting, and would drop the quotes of `"Weird Al" Yankovic`.
            let (raw, cell) = (&text[from..at - 1], &self.buffer[start..end]);
            let quotes = cell.iter().filter(|&&byte| byte == b'"').count();
            if raw.trim_ascii_end().ends_with(b"\"") && raw.len() == cell.len() + quotes + 2 {
                self.is_quoted = true;
                let breaks = memchr::memchr2_iter(b'\n', b'\r', raw);
                self.next_line += breaks.filter(|&at| !raw[at..].starts_with(b"\r\n")).count();
            } else if memchr::memchr2(b'\n', b'\r', raw).is_some() {
                return self.unclosed();
            } else {
                end = start + (at - 1 - self.at);
                self.buffer.resize(self.buffer.len().max(end), 0);
                self.buffer[start..end].copy_from_slice(&text[self.at..at - 1]);
            }
        }
        self.at = at - 1;
        self.ends.push(end);
        Ok(is_last)
    }

    fn unclosed(&self) -> Result<bool> {
        bail!("line {}: a cell opens with a quote that does not close it", self.next_line)
    }

    /// The record's cells, unquoted, with nothing between them. They are never longer than the text they came from.
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[..self.ends.last().copied().unwrap_or(0)]
    }

    pub fn is_blank(&self) -> bool {
        self.bytes().iter().all(u8::is_ascii_whitespace)
    }

    pub fn cells(&self) -> Vec<String> {
        let spans = [0].iter().chain(&self.ends).zip(&self.ends);
        spans.map(|(&start, &end)| String::from_utf8_lossy(&self.buffer[start..end]).into()).collect()
    }
}
