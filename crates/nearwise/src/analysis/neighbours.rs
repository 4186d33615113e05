//! The nearest neighbours of sampled queries: how far a search must reach, and how fast `auto` gets there.

use super::lab::{Lab, evaluations, mean_evaluations};
use super::report::Race;
use super::statistics::{mean, median, share};
use super::study::Question;
use super::subject::{Asking, Entrant};
use crate::error::Result;
use crate::index::Hit;
use crate::search::Method;

/// The neighbours from which the local dimension is estimated.
const LOCAL: usize = 20;
/// A sample misses a query's near copy, so all items are searched if the first number of queries can do that.
/// Otherwise as many as the second can.
const QUERIES_OF_ALL: usize = 8;
const QUERIES_OF_SOME: usize = 24;
const MOST_QUERIES: usize = 1024;
/// A race takes the best of this many batches, as any one may be held up.
const RUNS: u64 = 4;
/// The most hits that are held at once.
const MOST_HITS: usize = 1 << 22;

/// An index of as many items as the budget lets be searched.
pub struct Pool<'a> {
    lab: &'a Lab<'a>,
    index: Box<dyn Entrant + 'a>,
    build_seconds: f64,
    pub size: usize,
    /// The slot at each position.
    slots: Vec<u32>,
    /// The most that a query can cost. A tuned structure may give up on one and leave it to the scan.
    worst: usize,
}

/// Each query's distances to its neighbours, nearest first.
pub struct Ladders {
    rungs: Vec<Vec<f64>>,
    /// The share of the items that were searched.
    searched: f64,
}

pub struct Neighbours {
    pub reported: Ladders,
    pub pruning: Ladders,
    /// The slots of some items that are near each other.
    pub close: Vec<usize>,
}

impl<'a> Pool<'a> {
    pub fn new(lab: &'a Lab<'a>, allowance: usize) -> Result<Self> {
        let (method, passes) = if lab.is_function() { (Method::scan(), 1) } else { (Method::auto(), 2) };
        let can_search_all = lab.rows.len() <= allowance / passes / QUERIES_OF_ALL;
        let queries = if can_search_all { QUERIES_OF_ALL } else { QUERIES_OF_SOME };
        let queries = queries.min(allowance.isqrt() / 2).min(lab.queries().len()).max(3);
        let size = lab.rows.len().min(allowance / passes / queries);
        let slots = lab.in_order(0..size);
        let (index, build_seconds) = lab.build(&slots, method)?;
        Ok(Self { lab, index, build_seconds, size, slots, worst: passes * size })
    }

    /// Asks as many of the queries as the allowance is sure to cover.
    pub fn neighbours(&self, asking: Asking, mut allowance: usize) -> Result<Neighbours> {
        let searched = self.size as f64 / self.lab.rows.len() as f64;
        let wanted =
            if let Question::Nearest(k) = self.lab.question { (k as f64 * searched).ceil() as usize } else { 0 };
        let wanted = wanted.max(LOCAL).min(self.size);
        let asking = asking.part(0, (MOST_HITS / wanted).clamp(1, MOST_QUERIES));
        let (mut rungs, mut close) = (Vec::new(), Vec::new());
        let slot = |hit: &Hit| self.slots[hit.position] as usize;
        while let round = asking.part(rungs.len(), allowance / self.worst)
            && round.len() > 0
        {
            let found = self.index.search(round, &self.lab.request(Question::Nearest(wanted + 1)))?;
            self.lab.meter.pay(evaluations(&found))?;
            allowance = allowance.saturating_sub(evaluations(&found) as usize);
            for query in 0..round.len() {
                let itself = matches!(asking, Asking::Items(_)).then_some(rungs.len());
                close.extend(found.hits(query).take(4).map(|hit| slot(&hit)));
                let others = found.hits(query).filter(|hit| Some(slot(hit)) != itself);
                rungs.push(others.take(wanted).map(|hit| hit.distance).collect());
            }
        }
        let pruning = Ladders { rungs: self.lab.pruning_radii(asking.part(0, rungs.len()), &rungs), searched };
        Ok(Neighbours { reported: Ladders { rungs, searched }, pruning, close })
    }

    /// Times `auto` beside the scan, for queries that find about `hits` items each.
    pub fn race(self, allowance: usize, hits: f64) -> Result<Option<Race>> {
        let (lab, affordable) = (self.lab, allowance / (self.worst + self.size));
        let asking = lab.queries().part(0, affordable.min(256).min(MOST_HITS / (hits as usize + 1) + 1));
        if lab.is_function() || asking.len() == 0 {
            return Ok(None);
        }
        // By counts and not by the clock, so that the trials are left the same budget on every machine.
        let again = |runs, spent| runs < RUNS && spent + spent / runs <= allowance as u64 * 2 / 3;
        let (found, mut seconds, spent) = lab.time(&*self.index, asking, again)?;
        lab.meter.pay(spent)?;
        let method = self.index.plan().method;
        drop(self.index);
        let (scan, scan_build_seconds) = lab.build(&self.slots, Method::scan())?;
        let (_, scan_seconds, spent) = lab.time(&*scan, asking, again)?;
        lab.meter.pay(spent)?;
        if method == "scan" {
            seconds = scan_seconds;
        }
        let price = (self.build_seconds - scan_build_seconds).max(0.0);
        Ok(Some(Race {
            method,
            items: self.size,
            queries: asking.len(),
            build_seconds: self.build_seconds,
            query_seconds: seconds,
            scan_seconds,
            evaluations: mean_evaluations(&found),
            break_even: (seconds < scan_seconds).then(|| (price / (scan_seconds - seconds)).ceil()),
        }))
    }
}

impl Ladders {
    /// The median distance to the k-th neighbour among all items. Where only some were searched, the share within a
    /// radius is taken to grow as the radius to the local dimension.
    pub fn median_at(&self, k: usize) -> Option<f64> {
        if k == 1 && self.searched < 1.0 && self.matched() >= 0.5 {
            return Some(0.0);
        }
        let rank = k as f64 * self.searched;
        let rung = |rungs: &Vec<f64>| rungs.get(rank.ceil() as usize - 1).or(rungs.last()).copied();
        let shrinkage = self.dimension().map_or(1.0, |dimension| (rank / rank.ceil()).powf(dimension.recip()));
        let distance = median(self.rungs.iter().filter_map(rung))?;
        let scaled = if distance > 0.0 { distance * shrinkage } else { distance };
        Some(if self.rungs.iter().flatten().all(|distance| distance.fract() == 0.0) { scaled.ceil() } else { scaled })
    }

    /// Each query's distance to its k-th neighbour, if all items were searched.
    pub fn each_at(&self, k: usize) -> Option<Vec<f64>> {
        let rung = |rungs: &Vec<f64>| rungs.get(k - 1).copied().unwrap_or(f64::INFINITY);
        (self.searched == 1.0).then(|| self.rungs.iter().map(rung).collect())
    }

    /// The maximum-likelihood estimate of Levina and Bickel (2004), pooled over the queries. Duplicates do not count.
    pub fn dimension(&self) -> Option<f64> {
        let logs = self.rungs.iter().flat_map(|rungs| {
            let rungs = &rungs[..rungs.len().min(LOCAL)];
            let positive = &rungs[rungs.partition_point(|&distance| distance <= 0.0)..];
            positive.split_last().into_iter().flat_map(|(last, nearer)| nearer.iter().map(move |d| (last / d).ln()))
        });
        Some(mean(logs).recip()).filter(|dimension| dimension.is_normal())
    }

    /// For each query, the searched items at distance 0.
    fn twins(&self) -> impl Iterator<Item = f64> {
        self.rungs.iter().map(|rungs| rungs.iter().filter(|&&distance| distance == 0.0).count() as f64)
    }

    /// The share of the queries that have an item at distance 0. Those whose twins were not searched are estimated
    /// from those that met one or two, as Chao and Lin (2012) estimate unseen species.
    pub fn matched(&self) -> f64 {
        let met = |count: f64| share(self.twins().map(|twins| twins == count));
        let (one, two, odds) = (met(1.0), met(2.0), self.searched / (1.0 - self.searched));
        let unseen = if one > 0.0 { one * one / (2.0 * two + one * odds) } else { 0.0 };
        (1.0 - met(0.0) + unseen).min(1.0)
    }

    /// Of items as queries, the share that would go if each were kept once.
    pub fn repeated(&self) -> f64 {
        let (seen, matched) = (share(self.twins().map(|twins| twins > 0.0)), self.matched());
        // The twins that a query has among all items, for each that it met.
        let scale = (seen / matched / self.searched).max(1.0);
        let twins = self.twins().filter(|&twins| twins > 0.0).map(|twins| twins * scale);
        matched * mean(twins.map(|twins| twins / (twins + 1.0)))
    }
}
