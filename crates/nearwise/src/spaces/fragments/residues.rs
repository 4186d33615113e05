//! The twenty standard residues, and groups of similar ones.

use crate::error::{Result, require};

/// By code. The last four are most like the first four, so a code's low four bits are a class of one or two.
pub const LETTERS: &[u8; RESIDUES] = b"EFILACDGHKNPRSTWQYVM";
pub const RESIDUES: usize = 20;
/// The code of any other letter, and of the end of a sequence.
pub const OTHER: u8 = RESIDUES as u8;

/// A value for each code. Its size lets a remainder stand in for a bounds check.
pub type ByCode<T> = [T; 32];

const CODES: [u8; 256] = {
    let (mut codes, mut code) = ([OTHER; 256], 0);
    while code < RESIDUES {
        codes[LETTERS[code] as usize] = code as u8;
        codes[LETTERS[code].to_ascii_lowercase() as usize] = code as u8;
        code += 1;
    }
    codes
};

#[inline(always)]
pub fn code(letter: u8) -> u8 {
    CODES[usize::from(letter)]
}

/// For each code, its place among the letters of a table, which may have others too.
pub fn places(alphabet: &str) -> Result<[usize; RESIDUES]> {
    let mut places = [0; RESIDUES];
    for (place, letter) in places.iter_mut().zip(LETTERS.map(char::from)) {
        let found: Vec<_> = (0..).zip(alphabet.chars()).filter(|entry| entry.1.eq_ignore_ascii_case(&letter)).collect();
        require!(!found.is_empty(), "the residue {letter} has no scores");
        require!(found.len() == 1, "the residue {letter} is named twice");
        *place = found[0].0;
    }
    Ok(places)
}

/// The residues, split into groups.
#[derive(Clone, Copy)]
pub struct Partition {
    pub groups: u8,
    pub of: ByCode<u8>,
}

impl Partition {
    /// From groups of letters with commas between.
    pub const fn new(groups: &str) -> Self {
        let (mut partition, mut letters) = (Self { groups: 1, of: [0; 32] }, groups.as_bytes());
        while let [letter, rest @ ..] = letters {
            match *letter {
                b',' => partition.groups += 1,
                letter => partition.of[CODES[letter as usize] as usize] = partition.groups - 1,
            }
            letters = rest;
        }
        partition
    }
}
