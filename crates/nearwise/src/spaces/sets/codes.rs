//! Bit strings as users hand them over.

use std::ops::Range;

use super::words::Words;
use super::{Bits, SetMetric};
use crate::error::{Error, Flaw, Result, flaws_among, merged_flaws, require};
use crate::spaces::check_rows;
use crate::store::reserved;

/// More bytes than this, all 0 or 1, are a bit each. Fewer stay packed, which gives the same distances and takes
/// any byte in a query.
const SURELY_UNPACKED: usize = 1 << 14;

/// A list of bit strings of one width, some of which may be flawed.
///
/// All forms agree: the first bit is the highest of the first byte, and an integer is its eight bytes, highest first.
///
/// ```
/// use nearwise::{Bits, Codes, Index};
///
/// let index = Index::build(Bits::hamming(Codes::from_bytes(&[0b1111_0000, 0b1000_0001], 1)?)?)?;
/// let query = Codes::from_bits(&[true, false, false, false, false, false, false, false], 8)?;
/// assert_eq!(index.knn(query, 2)?.distances(), [1.0, 3.0]);
/// # Ok::<(), nearwise::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Codes {
    bits: usize,
    form: Form,
    /// Each row's bytes, eight to a word, highest first.
    words: Vec<u64>,
    flaws: Vec<Flaw>,
}

/// What is known of the order of the bits in a byte.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Form {
    /// Nothing.
    Packed,
    /// Bytes that may be packed, or may be a bit each.
    Either,
    /// They came one by one.
    Unpacked,
    /// An odd number of hex digits, which are padded before the first bit and not after the last.
    OddDigits,
    /// The first is the lowest, as in FPS files.
    LowestFirst,
}

impl Codes {
    /// The most bits in a row.
    pub const MAX_BITS: usize = 1 << 22;

    /// An empty list of rows of this many bits.
    pub fn new(bits: usize) -> Result<Self> {
        require!((1..=Self::MAX_BITS).contains(&bits), "a row must have 1 to {} bits, not {bits}", Self::MAX_BITS);
        Ok(Self { bits, form: Form::Packed, words: Vec::new(), flaws: Vec::new() })
    }

    /// Rows of 64 bits.
    pub fn from_integers(integers: impl IntoIterator<Item = u64>) -> Self {
        Self { bits: 64, form: Form::Packed, words: Vec::from_iter(integers), flaws: Vec::new() }
    }

    /// Rows of `width` bytes, one after another. The bytes hold eight bits each, or else are all 0 or 1.
    pub fn from_bytes(bytes: &[u8], width: usize) -> Result<Self> {
        let mut codes = Self::for_table(bytes.len(), width, 8)?;
        bytes.chunks(width).for_each(|row| codes.push_bytes(row));
        let is_binary = bytes.chunks(1 << 12).all(|run| run.iter().fold(0, |any, byte| any | byte) <= 1);
        Ok(Self { form: if is_binary { Form::Either } else { Form::Packed }, ..codes })
    }

    /// Rows of `width` bits, one after another, as `bool` or as `u8`. Anything but 0 is a set bit.
    pub fn from_bits<T: Copy + Into<u8>>(bits: &[T], width: usize) -> Result<Self> {
        let mut codes = Self { form: Form::Unpacked, ..Self::for_table(bits.len(), width, 1)? };
        for word in bits.chunks(width).flat_map(|row| row.chunks(64)) {
            let mut bytes = [0; 64];
            (0..word.len()).for_each(|at| bytes[at] = u8::from(word[at].into() != 0));
            codes.words.push(packed_word(bytes.as_chunks().0.iter().map(|&eight| u64::from_be_bytes(eight))));
        }
        Ok(codes)
    }

    fn for_table(cells: usize, width: usize, bits_each: usize) -> Result<Self> {
        let codes = Self::new(width.saturating_mul(bits_each))?;
        require!(cells.is_multiple_of(width), "{cells} values make no rows of {width}");
        Ok(Self { words: reserved(cells / width * codes.row_words()), ..codes })
    }

    /// Adds a row of packed bits. One of another width is flawed.
    pub fn push_bytes(&mut self, bytes: &[u8]) {
        if bytes.len() != self.bits.div_ceil(8) {
            return self.push_invalid(format!("{} bits, where rows have {}", 8 * bytes.len(), self.bits));
        }
        let (whole, rest) = bytes.as_chunks();
        self.words.extend(whole.iter().map(|&word| u64::from_be_bytes(word)));
        if !rest.is_empty() {
            self.words.push(rest.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)) << (64 - 8 * rest.len()));
        }
    }

    /// Adds a row that holds no bits, and says why. It is an error unless invalid rows are skipped.
    pub fn push_invalid(&mut self, cause: impl Into<String>) {
        self.flaws.push(Flaw::new(self.len(), cause));
        self.words.resize(self.words.len() + self.row_words(), 0);
    }

    /// Marks rows as flawed, for instance as [missing](Flaw::MISSING).
    pub fn with_flaws(self, mut flaws: Vec<Flaw>) -> Self {
        flaws.retain(|flaw| flaw.row < self.len());
        Self { flaws: merged_flaws(flaws, self.flaws), ..self }
    }

    /// Says that the first bit of each byte is its lowest, as in FPS files. It matters against unpacked rows.
    pub fn lowest_bit_first(self) -> Self {
        Self { form: Form::LowestFirst, ..self }
    }

    pub(super) fn with_form(self, form: Form) -> Self {
        Self { form, ..self }
    }

    /// Whether [`Self::lowest_bit_first`] was said.
    pub fn is_lowest_bit_first(&self) -> bool {
        self.form == Form::LowestFirst
    }

    /// The width of a row.
    pub fn bits(&self) -> usize {
        self.bits
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.words.len() / self.row_words()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    pub(crate) fn slice(&self, rows: Range<usize>) -> Self {
        let words = self.words[rows.start * self.row_words()..rows.end * self.row_words()].to_vec();
        Self { words, flaws: flaws_among(&self.flaws, &rows), ..*self }
    }

    fn row_words(&self) -> usize {
        self.bits.div_ceil(64)
    }

    /// Each byte, 0 or 1, as one bit.
    fn packed(self) -> Self {
        let eights = self.words.chunks(self.row_words()).flat_map(|row| row.chunks(8));
        let words = eights.map(|eight| packed_word(eight.iter().copied()));
        Self { bits: self.bits / 8, form: Form::Unpacked, words: words.collect(), flaws: self.flaws }
    }

    /// The first `bits` bits as a byte each.
    fn unpacked(self, bits: usize) -> Result<Self> {
        let rows = self.words.chunks(self.row_words());
        let bytes = rows.flat_map(|row| (0..bits).map(|at| (row[at / 64] >> (63 - at % 64)) as u8 & 1));
        Ok(Self::from_bytes(&Vec::from_iter(bytes), bits)?.with_flaws(self.flaws))
    }

    /// Queries in the layout of the items.
    fn like(mut self, items: &Words) -> Result<Self> {
        use Form::{Either, LowestFirst, OddDigits, Packed, Unpacked};
        let (given, bytes) = (self.bits, self.bits.div_ceil(8));
        // Whole bytes, or whole digits, may have been padded. Any other width is meant as it is.
        let may_be_padded =
            |bits: usize| bits.is_multiple_of(8) || items.bits.is_multiple_of(8) || items.form == OddDigits;
        let fits = |bits: usize, exact: bool| {
            bits == items.bits || (!exact && may_be_padded(bits) && bits.div_ceil(8) == items.bits.div_ceil(8))
        };
        self = match (items.form, self.form) {
            (OddDigits, Unpacked | Either) | (Unpacked | Either, OddDigits) => {
                let cause = "an odd number of hex digits cannot be lined up with rows of bits; give both in one form";
                return Err(Error::Input(cause.into()));
            }
            (Unpacked, Either) if bytes == items.bits => self.packed(),
            (Either, Unpacked) if 8 * given == items.bits => return self.unpacked(given),
            (_, OddDigits) if bytes == items.bits.div_ceil(8) => self,
            (_, form) if fits(given, (items.form, form) == (Unpacked, Unpacked)) => self,
            (Packed | Either | LowestFirst, Either) if fits(bytes, false) => self.packed(),
            (Either, Packed | Either) if bytes == (items.bits / 8).div_ceil(8) => return self.unpacked(items.bits / 8),
            (Unpacked, Packed) if bytes == items.bits => {
                return Err(Error::Input("the items are rows of 0 and 1, and the queries hold greater values".into()));
            }
            (_, form) => {
                let width = |bits: usize, form: Form| match form {
                    Either => format!("{} (or, if packed, {bits})", bits / 8),
                    _ => bits.to_string(),
                };
                let (theirs, ours) = (width(given, form), width(items.bits, items.form));
                return Err(Error::Input(format!("the queries have {theirs} bits, and the items {ours}")));
            }
        };
        if let (Unpacked, LowestFirst) | (LowestFirst, Unpacked) = (items.form, self.form) {
            self.words.iter_mut().for_each(|word| *word = word.reverse_bits().swap_bytes());
        }
        Ok(self)
    }

    fn into_words(self) -> Result<(Words, Vec<Flaw>)> {
        check_rows(self.len())?;
        let Self { bits, form, words, flaws } = self;
        Ok((
            Words { bits, form, width: bits.div_ceil(64), rows: words.len() / bits.div_ceil(64), words: words.into() },
            flaws,
        ))
    }
}

/// One word of bits from up to eight words of bytes that are 0 or 1. The product gathers them in its highest byte.
#[inline(always)]
fn packed_word(words: impl Iterator<Item = u64>) -> u64 {
    words
        .enumerate()
        .fold(0, |all, (at, word)| all | (word.wrapping_mul(0x0102_0408_1020_4080) & 0xff << 56) >> (8 * at))
}

impl Bits {
    /// Under the Hamming distance: the number of bits that differ.
    pub fn hamming(codes: Codes) -> Result<Self> {
        Self::new(codes, SetMetric::Hamming)
    }

    /// Under the Tanimoto distance: of the bits set in either, the share that differ.
    pub fn tanimoto(codes: Codes) -> Result<Self> {
        Self::new(codes, SetMetric::Tanimoto)
    }

    pub(crate) fn new(codes: Codes, metric: SetMetric) -> Result<Self> {
        let is_unpacked = codes.form == Form::Either && codes.len() * codes.bits / 8 > SURELY_UNPACKED;
        let (members, flaws) = if is_unpacked { codes.packed() } else { codes }.into_words()?;
        Ok(Self { members, metric, flaws })
    }

    pub(crate) fn queries(&self, codes: Codes) -> Result<(Words, Vec<Flaw>)> {
        let has_no_width = self.members.rows == 0 || codes.flaws.len() == codes.len();
        if has_no_width {
            let words = vec![0; codes.len() * self.members.width];
            return Codes { bits: self.members.bits, words, ..codes }.into_words();
        }
        codes.like(&self.members)?.into_words()
    }
}
