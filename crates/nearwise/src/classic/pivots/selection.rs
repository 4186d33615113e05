//! Choosing the pivots of a table. The choice changes costs, never answers.

use crate::classic::Distances;
use crate::classic::bounds::Pair;
use crate::error::Result;
use crate::search::PivotSelection;
use crate::store::Row;

/// The pairs and the candidates of one step of incremental selection, at most.
const PAIRS: usize = 1000;
const CANDIDATES: usize = 40;
/// Sparse pivots are at least this share of the diameter apart.
pub const SPARSENESS: f32 = 0.4;

/// The pivots so far, each with its distances to all rows.
pub struct Selection<'a> {
    distances: &'a Distances<'a>,
    shuffled: Vec<Row>,
    /// The whole build takes about this many times the work of a pivot.
    share: usize,
    pub pivots: Vec<Row>,
    pub columns: Vec<Vec<Pair>>,
    /// Each row's distance to the nearest pivot.
    pub clearances: Vec<f32>,
}

impl<'a> Selection<'a> {
    pub fn new(distances: &'a Distances<'a>, share: usize) -> Self {
        let (shuffled, clearances) = (distances.shuffled(), vec![f32::INFINITY; distances.rows]);
        Self { distances, shuffled, share, pivots: Vec::new(), columns: Vec::new(), clearances }
    }

    /// Adds pivots until there are `count`, or every row is a duplicate of one.
    pub fn extend(&mut self, rule: PivotSelection, count: usize) -> Result<()> {
        match rule {
            PivotSelection::Random => self.take_while_clear(count, |_| 0.0),
            PivotSelection::FarthestFirst => self.add_each(count, |this| Ok(this.farthest())),
            PivotSelection::Incremental => self.incremental(count),
            // Pedreira and Brisaboa (2007). The farthest row from the first pivot is at least half the diameter away.
            PivotSelection::Sparse => self.take_while_clear(count, |this| SPARSENESS * this.radius()),
        }
    }

    /// The greatest distance from the first pivot.
    pub fn radius(&self) -> f32 {
        self.columns.iter().take(1).flatten().map(|pair| pair.apart()).fold(0.0, f32::max)
    }

    fn add_each(&mut self, count: usize, mut next: impl FnMut(&Self) -> Result<Option<Row>>) -> Result<()> {
        while self.pivots.len() < count
            && let Some(pivot) = next(self)?
        {
            let column = self.distances.column(pivot)?;
            self.clearances.iter_mut().zip(&column).for_each(|(least, pair)| *least = least.min(pair.apart()));
            self.pivots.push(pivot);
            self.columns.push(column);
            self.distances.cx.advance(self.distances.rows / self.share);
        }
        Ok(())
    }

    fn clear_by(&self, least: f32) -> impl Iterator<Item = Row> {
        self.shuffled.iter().copied().filter(move |&row| self.clearances[row as usize] > least)
    }

    fn take_while_clear(&mut self, count: usize, least: impl Fn(&Self) -> f32) -> Result<()> {
        self.add_each(count, |this| Ok(this.clear_by(least(this)).next()))
    }

    fn farthest(&self) -> Option<Row> {
        self.clear_by(0.0).max_by_key(|&row| self.clearances[row as usize].to_bits())
    }

    /// Bustos, Navarro and Chávez (2003).
    fn incremental(&mut self, count: usize) -> Result<()> {
        let (distances, mut random) = (self.distances, self.distances.random(1));
        let ends = self.shuffled[..distances.rows.min(2 * PAIRS) / 2 * 2].to_vec();
        let mut bounds = vec![0.0_f32; ends.len() / 2];
        self.add_each(count, |this| {
            let mut candidates = Vec::from_iter(this.clear_by(0.0));
            random.shuffle(&mut candidates);
            let raised = distances.cx.map(candidates.into_iter().take(CANDIDATES), |candidate| {
                let pairs = distances.measure(candidate, &ends)?;
                let gaps = pairs.chunks(2).map(|ends| (ends[0].to - ends[1].to).max(ends[1].from - ends[0].from));
                let raised: Vec<_> = gaps.zip(&bounds).map(|(gap, &bound)| gap.max(bound)).collect();
                Ok((raised.iter().copied().map(f64::from).sum::<f64>(), candidate, raised))
            })?;
            Ok(raised.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, pivot, raised)| {
                bounds = raised;
                pivot
            }))
        })
    }
}
