//! From candidate rows to exact distances. Every text search ends here.

use crate::kernel::dispatch;
use fearless_simd::Simd;

use super::symbols::Symbols;
use super::{Text, TextMetric};
use crate::error::Result;
use crate::kernel::edits::{Aligner, Edits, LANE_LENGTH, Masks, Rows, append_masks, bound_rows};
use crate::kernel::prefetch;
use crate::search::{Collector, Context, Evaluation, Probe};
use crate::store::Row;

/// Fewer rows than this are aligned one by one.
const FEW: usize = 4;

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
    /// The masks of the query in `masked`.
    masks: Vec<Masks>,
    masked: Option<Row>,
    bounds: Vec<(Row, u8)>,
    code_points: [Vec<u32>; 2],
}

impl<'a> Verifier<'a> {
    pub fn new(text: &'a Text, queries: &'a Symbols, cx: &'a Context<'a>) -> Self {
        let (aligner, masks, bounds, code_points) = Default::default();
        Self {
            metric: text.metric,
            items: &text.symbols,
            queries,
            cx,
            aligner,
            masks,
            masked: None,
            bounds,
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

    /// Offers those of `rows`, all of one length, that are within `reach`.
    #[inline(always)]
    pub fn offer(&mut self, query: &Query, items: Rows, rows: &[Row], reach: f64, out: &mut Collector) -> Result<()> {
        let (m, n) = (query.bytes.len(), items.length);
        if rows.len() >= FEW && m.max(n) <= LANE_LENGTH {
            return self.offer_in_lanes(query, items, rows, reach, out);
        }
        // The bytes give a lower bound, which spares most of the far rows their code points.
        let is_telling = |&cutoff: &usize| 2 * cutoff < m && m <= LANE_LENGTH;
        let cutoff =
            if query.bytes_decide { None } else { self.metric.cutoff(reach.min(out.reach()), m, n).filter(is_telling) };
        for &row in rows {
            let (item, poll) = (&items.bytes[items.start(row)..][..n], || self.cx.poll());
            let is_far = match cutoff.filter(|_| !item.is_ascii()) {
                Some(cutoff) => self.aligner.distance(self.metric.edits(), query.bytes, item, cutoff, &poll)? > cutoff,
                None => false,
            };
            if !is_far {
                self.offer_pair(query, items, row, reach, out)?;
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
        items: Rows,
        rows: &[Row],
        reach: f64,
        out: &mut Collector,
    ) -> Result<()> {
        let (metric, m, n) = (self.metric, query.bytes.len(), items.length);
        if self.masked.replace(query.row) != Some(query.row) {
            self.masks.clear();
            append_masks(query.bytes, &mut self.masks);
        }
        // A few vectors at a time, so that a falling reach soon lowers the cutoff.
        for rows in rows.chunks(512) {
            let Some(cutoff) = metric.cutoff(reach.min(out.reach()), m, n) else { break };
            self.bounds.clear();
            dispatch!(self.cx.level, simd => self.bound(simd, query, (items, rows), cutoff, out));
            for at in 0..self.bounds.len() {
                let (row, bound) = (self.bounds[at].0, usize::from(self.bounds[at].1));
                let distance = metric.distance(bound, m, n);
                if query.bytes_decide && bound < 255 && metric.edits() != Edits::Damerau {
                    if bound >= query.settled {
                        out.offer(row, distance);
                    }
                } else if distance <= out.reach() {
                    self.offer_pair(query, items, row, reach, out)?;
                }
            }
            self.cx.poll()?;
        }
        Ok(())
    }

    #[inline(always)]
    fn bound<S: Simd>(&mut self, simd: S, query: &Query, rows: (Rows, &[Row]), cutoff: usize, out: &Collector) {
        bound_rows(simd, self.metric.edits(), (query.bytes, &self.masks), rows, cutoff, &mut self.bounds);
        for &(row, _) in &self.bounds {
            prefetch(simd, out.positions().entries(), row as usize);
        }
    }

    #[inline]
    fn offer_pair(&mut self, query: &Query, items: Rows, row: Row, reach: f64, out: &mut Collector) -> Result<()> {
        let (m, n) = (query.bytes.len(), items.length);
        let Some(cutoff) = self.metric.cutoff(reach.min(out.reach()), m, n) else { return Ok(()) };
        let edits = self.align(self.metric.edits(), query, (row, &items.bytes[items.start(row)..][..n]), cutoff)?;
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
        rows.chunk_by(|&a, &b| a + 1 == b && symbols.length(a) == symbols.length(b)).try_for_each(|rows| {
            let span = symbols.span(rows[0]);
            let items = Rows { bytes: symbols.tail(span.start), first: rows[0], length: span.len() };
            self.verifier.offer(&self.query, items, rows, f64::MAX, out)
        })
    }

    fn pruning_radius(&self, reach: f64) -> f64 {
        self.verifier.metric.most_edits(reach, self.query.bytes.len()) as f64
    }
}
