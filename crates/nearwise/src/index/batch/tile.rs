//! Taking a tile of queries through every segment.

use super::{Gathering, Job};
use crate::classic::scan_rows;
use crate::error::Result;
use crate::search::{Block, Collector, Floor, Space};
use crate::store::Row;

impl<S: Space> Job<'_, S> {
    pub(super) fn search_tile<'s>(
        &'s self,
        tile: &[u32],
        out: &mut Vec<Collector<'s>>,
        answer: &Gathering,
    ) -> Result<()> {
        out.resize_with(tile.len(), || Collector::new(self.goal));
        for (collector, &query) in out.iter_mut().zip(tile) {
            collector.start(self.radii.of(query as usize), self.itself(query, 0));
            collector.hide(&self.segments[0].removed);
            collector.share(&self.piles);
            if let Some(block) = self.block(query) {
                collector.set_block(block);
            }
            if let Some((position, _)) = self.items.get(query as usize).filter(|_| self.request.pairs_only) {
                collector.set_floor(Floor { position: position + 1, ..Floor::default() });
            }
        }
        match self.given {
            Some(queries) => self.search_segments(queries, tile, tile, out)?,
            None => {
                let mut rest = &mut out[..];
                for alike in tile.chunk_by(|&a, &b| self.home(a) == self.home(b)) {
                    let rows = Vec::from_iter(alike.iter().map(|&query| self.items[query as usize].1));
                    let queries = self.segments[self.home(alike[0]).unwrap_or(0)].space.as_queries(&rows);
                    let out = rest.split_off_mut(..alike.len()).expect("each query has a collector");
                    self.search_segments(&queries, &Vec::from_iter(0..alike.len() as u32), alike, out)?;
                }
            }
        }

        self.goal.allowance.charge(out.iter().map(Collector::uncharged).sum())?;
        self.cx.advance(tile.len());
        if self.wary {
            self.goal.allowance.check_pace(self.cx.share_done())?;
        }
        answer.take(tile, out, &self.cx)
    }

    /// The position and the row that a query leaves out in a segment.
    #[inline]
    fn itself(&self, query: u32, segment: usize) -> Option<(u32, Row)> {
        (self.home(query)? == segment && !self.request.include_self).then(|| self.items[query as usize])
    }

    /// `rows` are the places in `queries` of the batch's queries `tile`.
    #[inline]
    fn search_segments<'s>(
        &'s self,
        queries: &S::Queries,
        rows: &[u32],
        tile: &[u32],
        out: &mut [Collector<'s>],
    ) -> Result<()> {
        // The queries of a small block have a tile to themselves.
        let members = self.small_block(tile[0]).map(Block::members);
        let search = |at: usize, out: &mut [Collector]| {
            let segment = &self.segments[at];
            let own = self.given.map_or_else(|| segment.space.translated(queries), |_| None);
            let given = at.checked_sub(1).and_then(|later| self.translated[later].as_ref());
            let queries = own.as_ref().or(given).unwrap_or(queries);
            let block = members.as_ref().map(|all| segment.rows_of(all));
            match block.as_ref().or_else(|| self.eligible.get(at)?.as_ref()) {
                Some(open) => scan_rows(&segment.space, open.iter().copied(), queries, rows, out, &self.cx),
                None => segment.searcher.search(&segment.space, queries, rows, out, &self.cx),
            }
        };
        search(0, out)?;
        let mut branches = Vec::new();
        for (at, segment) in self.segments.iter().enumerate().skip(1) {
            branches.resize_with(tile.len(), || Collector::new(self.goal));
            for ((branch, trunk), &query) in branches.iter_mut().zip(&*out).zip(tile) {
                branch.branch(trunk, &segment.positions, self.itself(query, at));
                branch.hide(&segment.removed);
            }
            search(at, &mut branches)?;
            out.iter_mut().zip(&mut branches).for_each(|(trunk, branch)| trunk.absorb(branch));
        }
        Ok(())
    }
}
