//! The tables of the file, its header, and the bytes of a page. All this is the format: see docs/disk.md.

use redb::TableDefinition;

use super::store::damaged;
use crate::error::Result;
use crate::search::Kind;
use crate::spaces::packing::Item;
use crate::store::stored;

pub const HEADER: TableDefinition<(), &[u8]> = TableDefinition::new("header");
pub const PAGES: TableDefinition<u32, &[u8]> = TableDefinition::new("pages");
/// The page of each position.
pub const PLACES: TableDefinition<u32, u32> = TableDefinition::new("places");
/// In an M-tree, the page above each page.
pub const PARENTS: TableDefinition<u32, u32> = TableDefinition::new("parents");
pub const SKIPPED: TableDefinition<u32, &[u8]> = TableDefinition::new("skipped");
pub const NOTES: TableDefinition<&str, &[u8]> = TableDefinition::new("notes");

pub fn labels_table(name: &str) -> String {
    format!("labels:{name}")
}

pub const NO_PAGE: u32 = 0;
/// The owner of a SAT's first list, and of every list of an M-tree.
pub const NOBODY: u32 = u32::MAX;
/// What redb keeps beside a value, so that a full page still takes one of its blocks.
const SPARE: usize = 16;
const PAGE_HEAD: usize = 8;
const LIST_HEAD: usize = 8;
/// A page has room for this many entries, however large they are.
const LEAST_ENTRIES: usize = 8;

#[derive(Clone)]
pub struct Header {
    pub release: String,
    pub space: String,
    pub metric: String,
    /// See [`Pageable::form`](super::Pageable::form).
    pub form: Vec<u8>,
    /// Whether there has been an item to set it.
    pub has_form: bool,
    pub kind: Kind,
    pub arity: usize,
    pub page_size: usize,
    pub seed: u64,
    pub root: u32,
    pub last_page: u32,
    /// The lists on the longest path. In a SAT it never falls.
    pub height: usize,
    /// The pages in use, a long one counting as several, and the bytes in them.
    pub pages: usize,
    pub bytes: usize,
    pub items: usize,
    pub issued: usize,
    pub evaluations: u64,
    pub seconds: f64,
    pub labels: Vec<String>,
}

stored!(Header {
    release,
    space,
    metric,
    form,
    has_form,
    kind,
    arity,
    page_size,
    seed,
    root,
    last_page,
    height,
    pages,
    bytes,
    items,
    issued,
    evaluations,
    seconds,
    labels
});

impl Header {
    /// The weight of the entries that a page takes.
    pub fn room(&self) -> usize {
        self.page_size - SPARE - PAGE_HEAD - LIST_HEAD
    }

    /// An entry's bytes, up to a limit. Larger ones make their page longer than its size.
    pub fn weight(&self, entry: &Entry) -> usize {
        let length = (entry.item.len() << 1 | 1).ilog2() as usize / 7 + 1;
        (8 + length + entry.below.map_or(0, |_| 16) + entry.item.len()).min(self.room() / LEAST_ENTRIES)
    }

    pub fn weight_of_all(&self, entries: &[Entry]) -> usize {
        entries.iter().map(|entry| self.weight(entry)).sum()
    }

    /// With what each list takes for itself, of which [`Self::room`] has one to spare.
    pub fn weight_of_lists(&self, lists: &[List]) -> usize {
        lists.iter().map(|list| LIST_HEAD + self.weight_of_all(&list.entries)).sum()
    }

    /// The pages and the bytes that a value of this length counts as.
    pub fn extent(&self, length: usize) -> (usize, usize) {
        ((length + SPARE).div_ceil(self.page_size), length + SPARE)
    }
}

/// An item; or in an inner node of an M-tree, a copy of one as a centre.
#[derive(Clone)]
pub struct Entry<I = Vec<u8>> {
    pub position: u32,
    /// Its distance to the centre above its list.
    pub to_parent: f32,
    pub below: Option<Below>,
    pub item: I,
    /// The page in which the other tables know it to be. It is not stored.
    pub home: u32,
}

/// What is known of the items below an entry.
#[derive(Clone, Copy, Default)]
pub struct Below {
    pub page: u32,
    /// None is farther from the entry, whatever was rounded.
    pub radius: f32,
    /// In a SAT: their number, and the most by which one is nearer to an earlier entry of the list.
    pub count: u32,
    pub lead: f32,
}

/// The entries that are read together: a node of an M-tree, or the neighbours of the item `owner` in a SAT.
pub struct List {
    pub owner: u32,
    pub entries: Vec<Entry>,
}

#[derive(Default)]
pub struct Page {
    /// In a SAT, the pages before and after it.
    pub beside: [u32; 2],
    pub lists: Vec<List>,
}

impl<I: AsRef<[u8]>> Entry<I> {
    pub fn item(&self) -> Item<'_> {
        (self.position, self.item.as_ref())
    }

    pub fn radius(&self) -> f32 {
        self.below.map_or(0.0, |below| below.radius)
    }
}

impl Page {
    pub fn write(&self) -> Vec<u8> {
        let mut out = self.beside.map(u32::to_le_bytes).concat();
        for list in &self.lists {
            out.extend([list.owner, 0].map(u32::to_le_bytes).as_flattened());
            let start = out.len();
            for Entry { position, to_parent, below, item, .. } in &list.entries {
                out.extend([*position, to_parent.to_bits()].map(u32::to_le_bytes).as_flattened());
                let mut rest = item.len() << 1 | usize::from(below.is_some());
                while rest >= 128 {
                    out.push(rest as u8 | 128);
                    rest >>= 7;
                }
                out.push(rest as u8);
                if let Some(Below { page, radius, count, lead }) = *below {
                    out.extend([page, radius.to_bits(), count, lead.to_bits()].map(u32::to_le_bytes).as_flattened());
                }
                out.extend(item);
            }
            let length = (out.len() - start) as u32;
            out[start - 4..start].copy_from_slice(&length.to_le_bytes());
        }
        out
    }

    pub fn read(mut bytes: &[u8], home: u32) -> Result<Self> {
        let owned = |Entry { position, to_parent, below, item, .. }: Entry<&[u8]>| Entry {
            position,
            to_parent,
            below,
            item: item.to_vec(),
            home,
        };
        let list = |(owner, bytes)| Ok(List { owner, entries: entries(bytes)?.into_iter().map(owned).collect() });
        let lists = lists(bytes).map(list).collect::<Result<_>>()?;
        Ok(Self { beside: words(&mut bytes).ok_or_else(damaged)?, lists })
    }
}

#[inline]
fn words<const N: usize>(from: &mut &[u8]) -> Option<[u32; N]> {
    let words = from.split_off(..4 * N)?.as_chunks().0;
    Some(std::array::from_fn(|at| u32::from_le_bytes(words[at])))
}

/// The owner and the bytes of each list of a page.
pub fn lists(page: &[u8]) -> impl Iterator<Item = (u32, &[u8])> {
    let mut rest = page.get(PAGE_HEAD..).unwrap_or_default();
    std::iter::from_fn(move || {
        let [owner, length] = words(&mut rest)?;
        Some((owner, rest.split_off(..length as usize)?))
    })
}

pub fn entries(mut list: &[u8]) -> Result<Vec<Entry<&[u8]>>> {
    let mut entries = Vec::with_capacity((list.len() / 16).min(256));
    while !list.is_empty() {
        entries.push(entry(&mut list).ok_or_else(damaged)?);
    }
    Ok(entries)
}

#[inline]
fn entry<'a>(from: &mut &'a [u8]) -> Option<Entry<&'a [u8]>> {
    let [position, to_parent] = words(from)?;
    let digits = from.split_off(..=from.iter().position(|&byte| byte < 128)?)?;
    let length = digits.iter().rfold(0, |length, &byte| length << 7 | usize::from(byte & 127));
    let below = |[page, radius, count, lead]: [u32; 4]| Below {
        page,
        radius: f32::from_bits(radius),
        count,
        lead: f32::from_bits(lead),
    };
    let below = if length & 1 == 1 { Some(below(words(from)?)) } else { None };
    Some(Entry {
        position,
        to_parent: f32::from_bits(to_parent),
        below,
        item: from.split_off(..length >> 1)?,
        home: NO_PAGE,
    })
}
