//! Each item's true distances to the items that the pivots place nearest to it.

use fearless_simd::Level;

use super::codes::{Codes, TILE, least, ranked, score_tiles};
use super::prefetch_span;
use crate::classic::Distances;
use crate::classic::tree::cut_by_rank;
use crate::error::Result;
use crate::kernel::dispatch;
use crate::store::{Array, Row, group_by_key};

/// Neighbours are sought within blocks of up to this many rows, in several different partitions.
const BLOCK: usize = 4096;
const PARTITIONS: usize = 4;

pub struct Graph {
    pub(super) starts: Array<u32>,
    /// The neighbours of each row, and their distances to it.
    pub(super) rows: Array<Row>,
    pub(super) distances: Array<f32>,
}

impl Graph {
    /// Measures `arity` pairs for each row, and gives each pair to both its rows.
    pub fn build(codes: &Codes, pivots: usize, arity: usize, distances: &Distances) -> Result<Self> {
        let (count, cx) = (distances.rows, distances.cx);
        let arity = arity.min(count / 2).min(u32::MAX as usize / 2 / count.max(1));
        let nearest = if arity > 0 { nearest(codes, pivots, 2 * arity, distances)? } else { Vec::new() };

        // Rank by rank, so that a pair which both rows name leaves room for another.
        let (mut chosen, mut left) = (vec![Vec::new(); nearest.len()], arity * count);
        for rank in 0..2 * arity {
            for (row, list) in nearest.iter().enumerate() {
                if let Some(other) = list.get(rank).filter(|_| left > 0).map(|&ranked| ranked as Row)
                    && !chosen[other as usize].contains(&(row as Row))
                {
                    chosen[row].push(other);
                    left -= 1;
                }
            }
            cx.poll()?;
        }
        drop(nearest);
        let measured = cx.map(chosen.iter().zip(0..), |(others, row)| {
            cx.advance(usize::from(row as usize % (pivots + arity) < arity));
            distances.measure(row, others)
        })?;

        let mut edges = Vec::with_capacity(2 * arity * count);
        for ((others, pairs), row) in chosen.into_iter().zip(measured).zip(0..) {
            edges.extend(
                others.iter().zip(pairs).flat_map(|(&other, pair)| [(row, other, pair.to), (other, row, pair.from)]),
            );
            cx.poll()?;
        }
        let (mut starts, mut rows, mut lengths) = (vec![0; count + 1], vec![0; edges.len()], vec![0.0; edges.len()]);
        group_by_key(edges.iter().map(|edge| edge.0 as usize), &mut starts, |at, slot| {
            (_, rows[slot], lengths[slot]) = edges[at];
        });
        Ok(Self { starts: starts.into(), rows: rows.into(), distances: lengths.into() })
    }

    #[inline(always)]
    pub fn neighbours(&self, row: Row) -> (&[Row], &[f32]) {
        let span = self.starts[row as usize] as usize..self.starts[row as usize + 1] as usize;
        (&self.rows[span.clone()], &self.distances[span])
    }

    /// Starts loading a row's neighbours, which then arrive while the row is evaluated.
    pub fn prefetch(&self, level: Level, row: Row) {
        let (rows, distances) = self.neighbours(row);
        dispatch!(level, simd => {
            prefetch_span(simd, rows);
            prefetch_span(simd, distances);
        })
    }

    pub fn bytes(&self) -> usize {
        self.starts.bytes() + self.rows.bytes() + self.distances.bytes()
    }
}

/// For each row, about the `count` nearest by the squared differences of their codes, each [`ranked`].
fn nearest(codes: &Codes, pivots: usize, count: usize, distances: &Distances) -> Result<Vec<Vec<u64>>> {
    let (cx, mut lists) = (distances.cx, vec![Vec::new(); distances.rows]);
    for partition in 0..if distances.rows <= BLOCK { 1 } else { PARTITIONS } {
        for block in blocks(codes, pivots, partition, distances)? {
            let tile =
                |rows: &[usize], codes: &[u8]| std::array::from_fn(|at| rows.get(at).map_or(0, |&row| codes[row]));
            let tiles =
                block.chunks(TILE).flat_map(|rows| (0..pivots).map(move |slot| tile(rows, codes.column(slot)[0])));
            let tiles = Vec::from_iter(tiles);
            let mut own: Vec<_> = block.iter().map(|&row| std::mem::take(&mut lists[row])).collect();
            let scratch = || vec![[0; TILE]; block.len().div_ceil(TILE)];
            cx.for_each_with(own.iter_mut().enumerate().collect(), scratch, |scores, (at, list)| {
                score_tiles(cx.level, &tiles, at, scores);
                let scores = &scores.as_flattened()[..block.len()];
                let others = least(cx.level, scores, count + 1).into_iter().map(|ranked| ranked as Row as usize);
                list.extend(others.filter(|&other| other != at).map(|other| ranked(scores[other], block[other])));
                // Two sorted runs, which this sort merges.
                list.sort();
                list.dedup();
                list.truncate(count);
                list.shrink_to_fit();
                Ok(())
            })?;
            block.iter().zip(own).for_each(|(&row, list)| lists[row] = list);
        }
    }
    Ok(lists)
}

/// Halves the rows along the line through two random ones, until the parts are small.
fn blocks(codes: &Codes, pivots: usize, partition: usize, distances: &Distances) -> Result<Vec<Vec<usize>>> {
    let (mut random, mut blocks) = (distances.random(partition), Vec::new());
    let mut parts = vec![Vec::from_iter(0..distances.rows)];
    let columns: Vec<_> = (0..pivots).map(|slot| codes.column(slot)[0]).collect();
    while let Some(rows) = parts.pop() {
        if rows.len() <= BLOCK {
            blocks.push(rows);
            continue;
        }
        let [a, b] = [(); 2].map(|()| rows[random.usize(..rows.len())]);
        let line: Vec<_> = columns.iter().map(|column| f32::from(column[a]) - f32::from(column[b])).collect();
        let along = |row: usize| columns.iter().zip(&line).map(|(column, step)| f32::from(column[row]) * step).sum();
        parts.extend(cut_by_rank(rows, along, 2, 0.5));
        distances.cx.poll()?;
    }
    Ok(blocks)
}
