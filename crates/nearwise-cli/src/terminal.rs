//! Keeping users' text from acting on a terminal.

use std::borrow::Cow;
use std::io::Write;

/// Control characters, and those that reorder a line.
pub fn is_active(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

pub fn escaped(text: &str) -> Cow<'_, str> {
    if !text.chars().any(is_active) {
        return text.into();
    }
    let shown = |c: char| if is_active(c) { c.escape_default().to_string() } else { c.to_string() };
    text.chars().map(shown).collect::<String>().into()
}

/// A line on standard error. Failing to write it is no reason to stop.
pub fn note(message: impl AsRef<str>) {
    let _ = writeln!(std::io::stderr(), "nearwise: {}", escaped(message.as_ref()));
}

/// "1 row" or "2 rows".
pub fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

/// A user's text inside a message, cut to a length that leaves the message readable.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("\"{}...\"", &text[..end]),
        None => format!("\"{text}\""),
    }
}
