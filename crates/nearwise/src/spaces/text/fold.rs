//! Bringing strings to the form in which they are compared.

use std::ops::BitOr;
use std::str::FromStr;

use caseless::Caseless;
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

use crate::error::{Error, Result, by_name};

/// Which differences between strings to ignore. Combine them with `|`.
///
/// ```
/// use nearwise::Fold;
///
/// assert_eq!("case,space".parse::<Fold>()?, Fold::CASE | Fold::SPACE);
/// # Ok::<(), nearwise::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Fold(pub(super) u8);

impl Fold {
    /// Every code point counts.
    pub const NONE: Self = Self(0);
    /// Unicode's full case folding: `Straße` equals `STRASSE`.
    pub const CASE: Self = Self(1);
    /// Diacritics, strokes through Latin letters, and Hebrew and Arabic vowel points: `Łódź` equals `Lodz`.
    pub const ACCENTS: Self = Self(2);
    /// All white space: `New York` equals `NewYork`.
    pub const SPACE: Self = Self(4);

    fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// Whether ASCII text keeps its length.
    pub(super) fn keeps_ascii_length(self) -> bool {
        !self.has(Self::SPACE)
    }

    pub(super) fn append_ascii(self, string: &str, out: &mut Vec<u8>) {
        let start = out.len();
        if self.keeps_ascii_length() {
            out.extend(string.as_bytes());
        } else {
            out.extend(string.bytes().filter(|&byte| !char::from(byte).is_whitespace()));
        }
        if self.has(Self::CASE) {
            out[start..].make_ascii_lowercase();
        }
    }

    /// Appends the code points of `string`, folded and in NFC.
    pub(super) fn apply(self, string: &str, out: &mut Vec<char>) {
        if self == Self::NONE && is_nfc_quick(string.chars()) == IsNormalized::Yes {
            return out.extend(string.chars());
        }
        let keep = |c: char| match c {
            _ if self.has(Self::SPACE) && c.is_whitespace() => None,
            _ if self.has(Self::ACCENTS) => without_accent(c),
            _ => Some(c),
        };
        if self.has(Self::CASE) {
            // Folding can yield composed letters, so Unicode's caseless match decomposes on both sides of it.
            out.extend(string.nfd().default_case_fold().nfd().filter_map(keep).nfc());
        } else {
            out.extend(string.nfd().filter_map(keep).nfc());
        }
    }
}

/// Other combining marks stay: the vowel signs of Indic scripts and Thai and the voicing of kana spell other words.
fn without_accent(c: char) -> Option<char> {
    Some(match c {
        // The stroke that negates a symbol: without it, ≠ would be =.
        '\u{338}' => c,
        '\u{300}'..='\u{36f}' | '\u{1ab0}'..='\u{1aff}' | '\u{1dc0}'..='\u{1dff}' | '\u{fe20}'..='\u{fe2f}' => {
            return None;
        }
        '\u{591}'..='\u{5bd}' | '\u{5bf}' | '\u{5c1}' | '\u{5c2}' | '\u{5c7}' | '\u{64b}'..='\u{65f}' | '\u{670}' => {
            return None;
        }
        // Letters whose mark Unicode does not decompose.
        'Ø' => 'O',
        'ø' => 'o',
        'Đ' => 'D',
        'đ' => 'd',
        'Ħ' => 'H',
        'ħ' => 'h',
        'ı' => 'i',
        'Ł' => 'L',
        'ł' => 'l',
        'Ŧ' => 'T',
        'ŧ' => 't',
        _ => c,
    })
}

impl BitOr for Fold {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// Reads `case`, `accents`, `space`, or several of them with commas between.
impl FromStr for Fold {
    type Err = Error;

    fn from_str(names: &str) -> Result<Self> {
        let known = [("case", Self::CASE), ("accents", Self::ACCENTS), ("space", Self::SPACE)];
        names.split(',').try_fold(Self::NONE, |all, name| Ok(all | by_name("fold", name.trim(), &known)?))
    }
}
