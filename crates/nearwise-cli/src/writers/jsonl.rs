//! JSON Lines: one object for each row.

use std::collections::HashSet;

use super::{Cell, Layout};
use crate::terminal::is_active;

pub struct JsonLines {
    keys: Vec<String>,
    on_terminal: bool,
}

impl JsonLines {
    /// Parsers keep one value for a key, so a repeated name gets its column's number, as in `price#3`.
    pub fn new(header: &[&str], on_terminal: bool) -> Self {
        let (names, mut keys) = (HashSet::<_>::from_iter(header.iter().copied()), HashSet::new());
        let unique = (1..).zip(header).map(|(number, &name)| {
            let mut key = name.to_owned();
            while (key != name && names.contains(&*key)) || !keys.insert(key.clone()) {
                key = format!("{key}#{number}");
            }
            string(&key, on_terminal)
        });
        Self { keys: unique.collect(), on_terminal }
    }
}

impl Layout for JsonLines {
    fn row(&mut self, cells: &[Cell], out: &mut String) {
        for (column, (key, cell)) in self.keys.iter().zip(cells).enumerate() {
            out.extend([if column == 0 { "{" } else { "," }, key, ":"]);
            match cell {
                Cell::Text(text) => out.push_str(&string(text, self.on_terminal)),
                Cell::Json("") => out.push_str("null"),
                Cell::Json(json) => out.push_str(&harmless(json.to_string(), self.on_terminal)),
                number => number.append_plain(out),
            }
        }
        out.push_str("}\n");
    }
}

fn string(text: &str, on_terminal: bool) -> String {
    harmless(serde_json::to_string(text).expect("any string is valid JSON"), on_terminal)
}

fn harmless(json: String, on_terminal: bool) -> String {
    if !on_terminal {
        return json;
    }
    // JSON itself escapes only the controls below U+0020.
    json.chars()
        .map(|c| if is_active(c) && c != '\t' { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() })
        .collect()
}
