//! The rows that have each token. Counting through a query's lists gives every overlap without reading a set.
//!
//! That beats the sweep where tokens are rare, or where a hit need share so few that the bit slices let most rows pass.

use super::sweep::Runs;
use super::{Members, SetProbe, Tokens};
use crate::error::Result;
use crate::search::{Batch, Collector, Context};
use crate::store::{Array, CountingSort, Row, zeroed};

/// The rows whose counters stay in cache.
const BLOCK: usize = 1 << 13;
/// Roughly the cycles for an entry of a list.
const ENTRY_WORK: u64 = 12;

pub struct Postings {
    /// Where each token's rows begin, and one more.
    pub(super) starts: Array<u64>,
    /// Ascending for each token.
    pub(super) rows: Array<Row>,
}

#[derive(Default)]
pub struct Counters {
    shared: Vec<u32>,
    touched: Vec<Row>,
}

impl Postings {
    pub fn build(tokens: &Tokens, cx: &Context) -> Result<Self> {
        let (all, mut starts) = (0..tokens.count() as Row, zeroed::<u64>(tokens.distinct() + 1));
        let mut sort = CountingSort::new(&mut starts);
        all.clone().flat_map(|row| tokens.get(row)).for_each(|&token| sort.count(token as usize));
        let mut rows = zeroed(sort.open() as usize);
        for row in all {
            tokens.get(row).iter().for_each(|&token| rows[sort.slot(token as usize) as usize] = row);
            if row % 1024 == 0 {
                cx.poll()?;
            }
        }
        Ok(Self { starts: starts.into(), rows: rows.into() })
    }

    pub fn bytes(&self) -> usize {
        self.starts.bytes() + self.rows.bytes()
    }

    fn lists<'a>(&'a self, query: &[u32]) -> impl Iterator<Item = &'a [Row]> {
        let bounds = query.iter().filter_map(|&token| self.starts.get(token as usize..token as usize + 2));
        bounds.map(|bounds| &self.rows[bounds[0] as usize..bounds[1] as usize])
    }

    /// Roughly the cycles of a search.
    pub fn work(&self, query: &[u32]) -> u64 {
        self.lists(query).map(|list| 100 + ENTRY_WORK * list.len() as u64).sum()
    }

    /// For a query that is not empty.
    pub fn search<M: Members>(
        &self,
        (probe, query): (&SetProbe<M>, &[u32]),
        runs: &Runs,
        Counters { shared, touched }: &mut Counters,
        out: &mut Collector,
        cx: &Context,
    ) -> Result<()> {
        let (members, metric, first) = (&probe.space.members, probe.space.metric, out.first_row());
        let mut lists = Vec::from_iter(self.lists(query).map(|list| &list[list.partition_point(|&row| row < first)..]));
        let mut met = Vec::new();
        shared.resize(BLOCK, 0);
        touched.resize(BLOCK + 1, 0);
        while let Some(&least) = lists.iter().filter_map(|list| list.first()).min() {
            let mut count = 0;
            for list in &mut lists {
                while let Some((&row, rest)) = list.split_first().filter(|next| next.0 - least < BLOCK as Row) {
                    let counter = &mut shared[row as usize % BLOCK];
                    (touched[count], count) = (row, count + usize::from(*counter == 0));
                    (*counter, *list) = (*counter + 1, rest);
                }
            }
            // Rows lie in order of size.
            let needed = metric.least_shared(probe.size + members.size(least), out.reach());
            for &row in &touched[..count] {
                let shared = std::mem::take(&mut shared[row as usize % BLOCK]);
                if shared >= needed {
                    out.offer(row, metric.distance(probe.size + members.size(row), shared));
                }
            }
            if out.reach() >= 1.0 {
                met.extend(&touched[..count]);
            }
            (out.cost.evaluations, out.cost.bins) = (out.cost.evaluations + count as u64, out.cost.bins + 1);
            cx.poll()?;
        }
        // All other rows are at 1.
        if out.reach() >= 1.0 {
            met.sort_unstable();
            for run in runs.0.iter() {
                if run.reach(out) >= 1.0 {
                    (run.start..run.end)
                        .filter(|row| met.binary_search(row).is_err())
                        .for_each(|row| out.offer(row, 1.0));
                }
            }
        }
        Ok(())
    }
}
