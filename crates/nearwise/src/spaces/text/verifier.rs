//! From candidate rows to exact distances. Every text search ends here.

use super::symbols::{Alphabet, Symbols};
use super::{Text, TextMetric};
use crate::error::Result;
use crate::kernel::edits::{Aligner, Count, Edits, Items, LANE_LENGTH, Masks, Rows, append_masks, bound_rows};
use crate::kernel::{dispatch, prefetch};
use crate::search::{Collector, Context, Evaluation, Probe};
use crate::store::Row;

/// Fewer rows than this are aligned one by one.
const FEW: usize = 4;
/// The rows that fill the widest vector.
const FULL: usize = 64;

#[derive(Clone, Copy)]
pub struct Query<'a> {
    row: Row,
    pub bytes: &'a [u8],
    /// Whether distances between bytes are the true ones.
    bytes_decide: bool,
    /// Items fewer edits away than this have been offered already.
    pub settled: usize,
}

/// Measures the queries of one batch against the items.
pub struct Verifier<'a> {
    pub metric: TextMetric,
    pub items: &'a Symbols,
    queries: &'a Symbols,
    pub cx: &'a Context<'a>,
    aligner: Aligner,
    /// Of the query in `masked`. It has an alphabet only if its bytes do not decide.
    masks: Vec<Masks>,
    alphabet: Option<Box<Alphabet>>,
    masked: Option<Row>,
    bounds: Vec<(Row, u8)>,
    /// Rows of any lengths, which wait for more to share a vector.
    waiting: Vec<Row>,
    hopeful: Vec<Row>,
    code_points: [Vec<u32>; 2],
}

impl<'a> Verifier<'a> {
    pub fn new(text: &'a Text, queries: &'a Symbols, cx: &'a Context<'a>) -> Self {
        let (aligner, masks, bounds, waiting, hopeful, code_points) = Default::default();
        Self {
            metric: text.metric,
            items: &text.symbols,
            queries,
            cx,
            aligner,
            masks,
            alphabet: None,
            masked: None,
            bounds,
            waiting,
            hopeful,
            code_points,
        }
    }

    #[inline(always)]
    pub fn query(&self, row: Row) -> Query<'a> {
        Query {
            row,
            bytes: self.queries.get(row),
            bytes_decide: self.queries.bytes_decide(row, self.items),
            settled: 0,
        }
    }

    /// The query's bytes, followed by at least the padding.
    #[inline(always)]
    pub fn padded(&self, query: &Query) -> &'a [u8] {
        self.queries.tail(self.queries.span(query.row).start)
    }

    /// Roughly the cycles that one row takes.
    #[inline(always)]
    pub fn work(m: usize, n: usize) -> u64 {
        (if m.max(n) <= LANE_LENGTH { 8 + m.div_ceil(8) * n / 4 } else { 100 + m.min(n) }) as u64
    }

    /// Drops the rows that a mask hides, if the first few show that it hides most.
    #[inline(always)]
    pub fn sift(rows: &mut Vec<Row>, out: &Collector) {
        let is_open = |&row: &Row| out.unmasked(row, 1) == 1;
        if out.asks_positions() && rows.iter().take(16).copied().filter(is_open).count() <= 6 {
            rows.retain(is_open);
        }
    }

    /// Offers those of `rows`, all of one length, that are within `reach`.
    #[inline(always)]
    pub fn offer(&mut self, query: &Query, items: Rows, rows: &[Row], reach: f64, out: &mut Collector) -> Result<()> {
        if rows.len() >= FEW && query.bytes.len().max(items.length) <= LANE_LENGTH {
            return self.offer_in_lanes(query, Items::Even(items), rows, reach, out);
        }
        self.offer_in_pairs(query, Items::Even(items), rows, reach, out)
    }

    /// As [`Self::offer`], but the rows that fill no vector wait for those of other lengths, or for [`Self::flush`].
    #[inline(always)]
    pub fn offer_soon(
        &mut self,
        query: &Query,
        items: Rows,
        rows: &[Row],
        reach: f64,
        out: &mut Collector,
    ) -> Result<()> {
        let fits = query.bytes.len().max(items.length) <= LANE_LENGTH;
        let (now, later) = rows.split_at(if fits { rows.len() / FULL * FULL } else { rows.len() });
        self.waiting.extend(later);
        if self.waiting.len() >= FULL {
            self.offer_waiting(query, FULL, out)?;
        }
        if now.is_empty() { Ok(()) } else { self.offer(query, items, now, reach, out) }
    }

    #[inline(always)]
    pub fn flush(&mut self, query: &Query, out: &mut Collector) -> Result<()> {
        if self.waiting.is_empty() { Ok(()) } else { self.offer_waiting(query, self.waiting.len(), out) }
    }

    fn offer_waiting(&mut self, query: &Query, count: usize, out: &mut Collector) -> Result<()> {
        let (mut waiting, items) = (std::mem::take(&mut self.waiting), self.items.uneven());
        if count >= FEW {
            self.offer_in_lanes(query, items, &waiting[..count], f64::MAX, out)?;
        } else {
            self.offer_in_pairs(query, items, &waiting[..count], f64::MAX, out)?;
        }
        waiting.drain(..count);
        self.waiting = waiting;
        Ok(())
    }

    #[inline(always)]
    fn offer_in_pairs(
        &mut self,
        query: &Query,
        items: Items,
        rows: &[Row],
        reach: f64,
        out: &mut Collector,
    ) -> Result<()> {
        for &row in rows {
            let (item, poll) = (items.get(row), || self.cx.poll());
            let (m, n) = (query.bytes.len(), item.len());
            // The bytes give a lower bound, which spares most of the far rows their code points.
            let is_far = if !query.bytes_decide
                && !item.is_ascii()
                && let Some(cutoff) = self.metric.cutoff(reach.min(out.reach()), m, n)
                && 2 * cutoff < m
                && m <= LANE_LENGTH
            {
                self.aligner.distance(self.metric.edits(), query.bytes, item, cutoff, &poll)? > cutoff
            } else {
                false
            };
            if !is_far {
                self.offer_pair(query, (row, item), reach, out)?;
            }
            if m.max(n) > LANE_LENGTH {
                self.cx.poll()?;
            }
        }
        Ok(())
    }

    fn offer_in_lanes(
        &mut self,
        query: &Query,
        items: Items,
        rows: &[Row],
        reach: f64,
        out: &mut Collector,
    ) -> Result<()> {
        let (metric, m) = (self.metric, query.bytes.len());
        if self.masked.replace(query.row) != Some(query.row) {
            self.masks.clear();
            append_masks(query.bytes, &mut self.masks);
            self.alphabet = (!query.bytes_decide).then(|| Alphabet::of(self.queries, query.row).into());
        }
        // A few vectors at a time, so that a falling reach soon lowers the cutoff.
        for rows in rows.chunks(512) {
            let cutoff = match items {
                Items::Even(Rows { length, .. }) => metric.cutoff(reach.min(out.reach()), m, length),
                Items::Uneven(..) => (out.reach() >= 0.0).then(|| metric.most_edits(out.reach(), m)),
            };
            let Some(cutoff) = cutoff else { break };
            let mut count =
                if metric.edits() == Edits::Damerau { Count::Unshared } else { Count::Edits(metric.edits()) };
            self.bound(count, query, (items, rows), cutoff, out);
            // The table of a pair is banded, so long strings need more company.
            if count == Count::Unshared && self.bounds.len() >= 2 + m / (cutoff + 4) {
                let mut hopeful = std::mem::take(&mut self.hopeful);
                hopeful.clear();
                hopeful.extend(self.bounds.iter().map(|bound| bound.0));
                count = Count::Edits(Edits::Damerau);
                self.bound(count, query, (items, &hopeful), cutoff, out);
                self.hopeful = hopeful;
            }
            for at in 0..self.bounds.len() {
                let (row, bound) = (self.bounds[at].0, usize::from(self.bounds[at].1));
                let distance = metric.distance(bound, m, items.span(row).len());
                if distance > out.farthest() {
                    continue;
                }
                let agrees = |alphabet: &Alphabet| alphabet.agrees(self.items, row);
                if bound == 255 || count == Count::Unshared || !self.alphabet.as_deref().is_none_or(agrees) {
                    self.offer_pair(query, (row, items.get(row)), reach, out)?;
                } else if bound >= query.settled {
                    out.offer(row, distance);
                }
            }
            self.cx.poll()?;
        }
        Ok(())
    }

    fn bound(&mut self, count: Count, query: &Query, rows: (Items, &[Row]), cutoff: usize, out: &Collector) {
        self.bounds.clear();
        self.bounds.reserve(rows.1.len());
        dispatch!(self.cx.level, simd => {
            bound_rows(simd, count, (query.bytes, &self.masks), rows, cutoff, &mut self.bounds);
            for &(row, _) in &self.bounds {
                prefetch(simd, out.positions().entries(), row as usize);
            }
        });
    }

    #[inline]
    fn offer_pair(&mut self, query: &Query, (row, item): (Row, &[u8]), reach: f64, out: &mut Collector) -> Result<()> {
        let (m, n) = (query.bytes.len(), item.len());
        let Some(cutoff) = self.metric.cutoff(reach.min(out.reach()), m, n) else { return Ok(()) };
        let edits = self.align(self.metric.edits(), query, (row, item), cutoff)?;
        if (query.settled..=cutoff).contains(&edits) {
            out.offer(row, self.metric.distance(edits, m, n));
        }
        Ok(())
    }

    /// The edits between the query and an item if they are at most `cutoff`, and otherwise some greater number.
    #[inline]
    fn align(&mut self, edits: Edits, query: &Query, (row, item): (Row, &[u8]), cutoff: usize) -> Result<usize> {
        let poll = || self.cx.poll();
        if query.bytes_decide || item.is_ascii() {
            return self.aligner.distance(edits, query.bytes, item, cutoff, &poll);
        }
        let [ours, theirs] = &mut self.code_points;
        self.queries.code_points(query.row, ours);
        self.items.code_points(row, theirs);
        self.aligner.distance(edits, ours, theirs, cutoff, &poll)
    }
}

/// One query, for the scan and the classic indexes.
pub struct TextProbe<'a> {
    verifier: Verifier<'a>,
    query: Query<'a>,
}

impl<'a> TextProbe<'a> {
    pub fn new(text: &'a Text, queries: &'a Symbols, row: Row, cx: &'a Context<'a>) -> Self {
        let verifier = Verifier::new(text, queries, cx);
        Self { query: verifier.query(row), verifier }
    }
}

impl Probe for TextProbe<'_> {
    fn evaluate(&mut self, row: Row) -> Result<Evaluation> {
        let (metric, item) = (self.verifier.metric, self.verifier.items.get(row));
        let (m, n) = (self.query.bytes.len(), item.len());
        let edits = self.verifier.align(metric.edits(), &self.query, (row, item), m + n)?;
        // OSA breaks the triangle inequality. Damerau's distance obeys it, and is never greater.
        let pruning = match metric {
            TextMetric::Osa => self.verifier.align(Edits::Damerau, &self.query, (row, item), edits)?,
            _ => edits,
        };
        Ok(Evaluation { reported: metric.distance(edits, m, n), pruning: pruning as f64 })
    }

    fn offer(&mut self, rows: &[Row], out: &mut Collector) -> Result<()> {
        let symbols = self.verifier.items;
        // Neighbouring rows of one length lie end to end.
        for rows in rows.chunk_by(|&a, &b| a + 1 == b && symbols.length(a) == symbols.length(b)) {
            let span = symbols.span(rows[0]);
            let items = Rows { bytes: symbols.tail(span.start), first: rows[0], length: span.len() };
            if self.verifier.metric.cutoff(out.reach(), self.query.bytes.len(), span.len()).is_some() {
                self.verifier.offer_soon(&self.query, items, rows, f64::MAX, out)?;
            }
        }
        self.verifier.flush(&self.query, out)
    }

    fn pruning_radius(&self, reach: f64) -> f64 {
        self.verifier.metric.most_edits(reach, self.query.bytes.len()) as f64
    }
}
