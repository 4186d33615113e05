//! Lines, cells and arguments as strings to compare.

use nearwise::any::Items;
use nearwise::{Flaw, Strings};

use super::Origin;
use crate::terminal::{counted, note};

/// A blank row is a missing value: it matches nothing, and the rows after it keep their positions.
pub fn items<'a>(rows: impl Iterator<Item = &'a str>, trim: bool, origin: &Origin) -> Items {
    let (mut strings, mut padded, mut first) = (Strings::with_capacity(rows.size_hint().0, 0), 0, None);
    for (row, typed) in rows.enumerate() {
        let trimmed = typed.trim();
        if trimmed.is_empty() {
            strings.push_invalid(Flaw::MISSING);
            continue;
        }
        let text = if trim { trimmed } else { typed };
        if text.len() > trimmed.len() {
            padded += 1;
            first.get_or_insert(row);
        }
        // How a file ends its lines must not change a distance.
        if text.contains('\r') { strings.push(&text.replace("\r\n", "\n")) } else { strings.push(text) }
    }
    if let Some(first) = first {
        let (rows, first) = (counted(padded, "row", "rows"), origin.place(first));
        note(format!("{}: spaces around the text count in {rows}, first {first}; --trim ignores them", origin.name));
    }
    Items::Text(strings)
}
