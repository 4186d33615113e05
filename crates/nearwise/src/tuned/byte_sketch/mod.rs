//! The byte sketch: scan short byte codes, test the survivors on full ones, and measure the few that remain.
//!
//! Projecting never lengthens a distance, and rounding to bytes changes it by no more than a known error. The rows lie
//! in compact chunks, which a query visits nearest first and may skip whole. Pick it in many dimensions.

mod coding;
mod design;
mod projection;
mod search;
mod seeker;
mod stored;

use coding::{Coding, Extremes};
use design::Design;
use projection::Projection;

use super::arrangement::Arrangement;
use super::points::Source;
use crate::error::Result;
use crate::kernel::bytes::Codes;
use crate::kernel::floats::{Lanes, Points};
use crate::search::{Context, Structure};
use crate::store::{Array, Row, zeroed};

/// The rows of a tile, and of a chunk: what stays in cache while the queries pass over it.
const TILE: usize = 64;
const CHUNK: usize = 4 * TILE;
/// The coordinates by which the rows are arranged in chunks.
const GUIDE: usize = 16;

pub struct ByteSketch {
    /// By place in the sketch.
    rows: Array<Row>,
    guide: Projection,
    /// For each sixteen chunks and each coordinate of the guide: their boxes, and their centres.
    sides: Array<[Lanes; 2]>,
    centres: Array<Lanes>,
    head: Head,
    /// Left out where the head has every coordinate.
    full: Option<Full>,
}

/// The codes that are scanned.
struct Head {
    projection: Option<Projection>,
    coding: Coding,
    /// By tile, and then by run of four coordinates.
    tiles: Array<[Codes; 4]>,
    /// By block of sixteen rows.
    notes: Array<[Lanes; 2]>,
}

/// The codes of all coordinates, by row.
struct Full {
    coding: Coding,
    codes: Array<Codes>,
    notes: Array<[f32; 2]>,
}

impl ByteSketch {
    /// Sums of more bytes could overflow.
    pub const MAX_WIDTH: usize = 1 << 15;

    /// Roughly the cycles of a build.
    pub fn price(rows: usize, width: usize) -> u64 {
        (rows * (400 + 14 * width)) as u64 + Design::price(rows, width)
    }

    /// Roughly the cycles of a query in a batch, if it skips no chunk, besides those of keeping its hits.
    pub fn work(rows: usize, width: usize) -> f64 {
        (4000 + 14 * width) as f64 + rows as f64 * design::head_work(width)
    }

    pub fn build(source: &dyn Source, seed: u64, cx: &Context) -> Result<Self> {
        let Design { guide, projection, mut head_coding, mut full_coding } = Design::new(source, seed, cx)?;
        let guides = Arrangement::new(source.rows(), GUIDE, CHUNK, cx, |rows| {
            let mut points = Points::padded(source.width());
            source.place(rows, &mut points);
            guide.apply(cx.level, &points)
        })?;
        let (sides, chunks) = (guides.sides(CHUNK, cx), source.rows().div_ceil(CHUNK));
        let mut centres = vec![Lanes([0.0; 16]); sides.len()];
        for (at, lanes) in guides.blocks.iter().enumerate() {
            let chunk = at / GUIDE * 16 / CHUNK;
            let sum: f32 = lanes.0.iter().filter(|x| x.is_finite()).sum();
            centres[chunk / 16 * GUIDE + at % GUIDE].0[chunk % 16] +=
                sum / CHUNK.min(source.rows() - chunk * CHUNK) as f32;
        }
        let rows = { guides }.rows;

        let (runs, lines) = (head_coding.runs(), full_coding.as_ref().map_or(0, Coding::lines));
        let mut tiles = zeroed(chunks * CHUNK / TILE * runs);
        let mut notes = zeroed(chunks * CHUNK / 16);
        let (mut codes, mut full_notes) = (zeroed(rows.len() * lines), zeroed(rows.len() * lines.min(1)));
        let mut fulls = codes.chunks_mut((CHUNK * lines).max(1)).zip(full_notes.chunks_mut(CHUNK));
        let heads = tiles.chunks_mut(CHUNK / TILE * runs).zip(notes.chunks_mut(CHUNK / 16));
        let tasks = rows.chunks(CHUNK).zip(heads).map(|(rows, head)| (rows, head, fulls.next()));
        let extremes = cx.map(tasks, |(rows, (tiles, notes), full)| {
            let (mut points, mut extremes) = (Points::padded(source.width()), [Extremes::default(); 2]);
            let mut codes = vec![Codes([0; 64]); TILE * head_coding.lines()];
            let mut tile_notes = [[0.0; 2]; TILE];
            let mut fulls = full.map(|(codes, notes)| codes.chunks_mut(TILE * lines).zip(notes.chunks_mut(TILE)));
            for ((rows, tile), notes) in rows.chunks(TILE).zip(tiles.chunks_mut(runs)).zip(notes.chunks_mut(4)) {
                source.place(rows, &mut points);
                let projected = projection.as_ref().map(|projection| projection.apply(cx.level, &points));
                let heads = projected.as_ref().unwrap_or(&points);
                head_coding.encode_items(cx.level, heads, &mut codes, &mut tile_notes, &mut extremes[0]);
                interleave(&codes, &tile_notes[..rows.len()], tile, notes);
                if let (Some(coding), Some((codes, notes))) = (&full_coding, fulls.as_mut().and_then(Iterator::next)) {
                    coding.encode_items(cx.level, &points, codes, notes, &mut extremes[1]);
                }
            }
            Ok(extremes)
        })?;
        for [head, full] in extremes {
            head_coding.allow_for(head);
            full_coding.iter_mut().for_each(|coding| coding.allow_for(full));
        }
        Ok(Self {
            rows: rows.into(),
            guide,
            sides: sides.into(),
            centres: centres.into(),
            head: Head { projection, coding: head_coding, tiles: tiles.into(), notes: notes.into() },
            full: full_coding.map(|coding| Full { coding, codes: codes.into(), notes: full_notes.into() }),
        })
    }

    pub fn order(&self) -> &[Row] {
        &self.rows
    }

    pub fn structure(&self) -> Structure {
        let Head { projection, coding, tiles, notes } = &self.head;
        let head = projection.as_ref().map_or(0, Projection::bytes) + tiles.bytes() + notes.bytes();
        let full = self.full.as_ref().map_or(0, |full| full.codes.bytes() + full.notes.bytes());
        let chunks = self.rows.bytes() + self.guide.bytes() + self.sides.bytes() + self.centres.bytes();
        Structure::flat(format!("byte-sketch ({} bytes scanned a row)", 4 * coding.runs()), head + full + chunks)
    }
}

/// Lays out a tile's codes and notes, which come by row, so that a vector holds a part of sixteen rows.
fn interleave(codes: &[Codes], notes: &[[f32; 2]], tile: &mut [[Codes; 4]], tile_notes: &mut [[Lanes; 2]]) {
    for (row, (code, note)) in codes.chunks(codes.len() / TILE).zip(notes).enumerate() {
        for (blocks, run) in tile.iter_mut().zip(Codes::runs(code)) {
            blocks[row / 16].0.as_chunks_mut().0[row % 16] = *run;
        }
        let [first, second] = &mut tile_notes[row / 16];
        (first.0[row % 16], second.0[row % 16]) = (note[0], note[1]);
    }
}
