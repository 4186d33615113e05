//! What `auto` builds, in every space.
//!
//! A space lists its offers with their costs. One whose cost hangs on the data is built on a sample and tried there,
//! unless it wins or loses whatever the trial would show. The cheapest is built, and the scan wins ties. Work is
//! counted and never timed, so the same data gets the same plan on every machine.
//!
//! A user's function has no offers, as only its calls matter: the classic indexes weigh those.

use crate::classic;
use crate::error::Result;
use crate::search::{
    Allowance, Collector, Context, Goal, Kind, Menu, Method, Offer, Plan, Positions, Space, Tuned, Wish,
};
use crate::tuned::points::sample;

/// A trial takes one row in this many, which keeps its cost under a fifth of the build's.
const THINNING: usize = 12;
/// Its queries. Their nearest neighbour in the sample is as far as their twelfth among all rows.
const QUERIES: usize = 16;

/// The name of each method's cost in the plan.
const COSTS: [(Kind, &str); 5] = [
    (Kind::Scan, "scan_cycles"),
    (Kind::BitSlices, "bit_slices_cycles"),
    (Kind::Pigeonhole, "pigeonhole_cycles"),
    (Kind::BoxTree, "box_tree_cycles"),
    (Kind::ByteSketch, "byte_sketch_cycles"),
];

/// Builds the method asked for, or chooses one.
pub fn build<S: Space>(space: S, wish: &Wish, cx: &Context) -> Result<Tuned<S>> {
    let is_auto = wish.method.kind == Kind::Auto;
    let Menu { facts, mut offers } = if is_auto { space.menu(wish.expected_queries) } else { Menu::default() };
    if offers.is_empty() {
        return classic::build(space, wish, cx);
    }
    let mut measurements = [vec![("rows", space.rows() as f64)], facts].concat();
    // The cycles of a query, with its share of the build.
    let cost = |offer: &Offer, opened: f64| {
        let queries = wish.expected_queries.map_or(f64::INFINITY, |queries| queries.max(1) as f64);
        offer.work + opened * offer.bins * offer.bin_work + offer.price / queries
    };
    let sure = offers.iter().filter(|offer| offer.bins == 0.0).map(|offer| cost(offer, 1.0)).fold(f64::MAX, f64::min);
    let mut finding = String::new();
    for offer in offers.iter_mut().filter(|offer| cost(offer, 0.0) < sure && sure < cost(offer, 1.0)) {
        let opened = try_out(&space, offer, wish, cx)?;
        measurements.push(("share_opened", opened));
        finding = format!("; on a sample, {} opened {:.1}% of its bins", offer.method.name(), 100.0 * opened);
        // Among more rows a bin is smaller, so a query of the same radius opens a smaller share.
        offer.bins *= (opened * opened).max(opened / 3.0);
    }

    let named =
        |offer: &Offer| Some((COSTS.iter().find(|entry| entry.0 == offer.method.kind)?.1, cost(offer, 1.0).round()));
    measurements.extend(offers.iter().filter_map(named));
    let cheapest = |cost: &dyn Fn(&Offer) -> f64| offers.iter().min_by(|a, b| cost(a).total_cmp(&cost(b)));
    let best = cheapest(&|offer| cost(offer, 1.0)).expect("there are offers");
    let unhurried = cheapest(&|offer| offer.work + offer.bins * offer.bin_work).expect("there are offers");
    let reason = match (best.method.kind, unhurried.method.kind) {
        _ if !best.merit.is_empty() => best.merit.into(),
        (Kind::Scan, Kind::Scan) => format!("{} distinct rows are too few for an index to help", space.rows()),
        _ => "so few queries would not repay an index".into(),
    };
    let plan = Plan { method: best.method.name(), reason: reason + &finding, measurements };
    Ok(Tuned { plan, ..space.tune(&wish_for(best, wish), cx)? })
}

fn wish_for(offer: &Offer, wish: &Wish) -> Wish {
    Wish { method: if offer.adapts { Method::auto() } else { offer.method.clone() }, ..wish.clone() }
}

/// The share of its bins that the offer opens on a sample, for some rows of that sample as the queries.
fn try_out<S: Space>(space: &S, offer: &Offer, wish: &Wish, cx: &Context) -> Result<f64> {
    let part = space.gather(&sample(space.rows(), space.rows().div_ceil(THINNING), wish.seed), cx)?;
    let Tuned { space: part, searcher, .. } = part.tune(&wish_for(offer, wish), cx)?;
    let (positions, allowance) = (&Positions::one_each((0..part.rows() as u32).collect()), &Allowance::new(None));
    let goal =
        Goal { limit: Some(1), counting: false, approximation: Default::default(), mask: None, positions, allowance };
    let rows = sample(part.rows(), QUERIES, wish.seed);
    let mut out = Vec::from_iter(rows.iter().map(|_| Collector::new(goal)));
    out.iter_mut().zip(&rows).for_each(|(out, &row)| out.start(f64::INFINITY, Some((row, row))));
    searcher.search(&part, &part.as_queries(&rows), &Vec::from_iter(0..rows.len() as u32), &mut out, cx)?;
    let opened = out.iter().map(|out| out.cost.nodes + out.cost.bins).sum::<u64>() as f64 / rows.len() as f64;
    Ok((opened * THINNING as f64 / offer.bins).min(1.0))
}
