//! What `auto` builds, in every space.
//!
//! A space lists its offers with their costs. One whose cost hangs on the data is built on a sample and tried there,
//! unless it wins or loses whatever the trial would show, or the build is too small to pay for one. The cheapest is
//! built, and the scan wins ties. Work is counted, never timed, so the same data gets the same plan on every machine.
//!
//! A user's function has no offers, as only its calls matter: the classic indexes weigh those.

mod trials;

use trials::Sifting;

use crate::classic;
use crate::error::Result;
use crate::search::{Context, Kind, Menu, Method, Offer, Plan, Space, Tuned, Wish};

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
        let opened = trials::share_opened(&space, offer, &wish_for(offer, wish), cx)?;
        measurements.push(("share_opened", opened));
        finding = format!("; on a sample, {} opened {:.1}% of its bins", offer.method.name(), 100.0 * opened);
        // Among more rows a bin is smaller, so a query of the same radius opens a smaller share.
        offer.bins *= (opened * opened).max(opened / 3.0);
    }
    let mut was_sifted = false;
    for offer in &mut offers {
        let Some(sieve) = offer.sieve.as_ref().filter(|_| cost(offer, 1.0) <= sure) else { continue };
        let Some(trial) = trials::sift(&space, sieve, wish, cx)? else { continue };
        let (name, Sifting { rows, radius, left }) = (offer.method.name(), trial);
        measurements.extend([("sampled_rows", rows as f64), ("nearest_distance", radius), ("share_measured", left)]);
        finding = format!("; on a sample, {name} left {:.1}% of the rows at a near neighbour's distance", 100.0 * left);
        offer.work += left * sieve.work;
        was_sifted = true;
    }

    let named =
        |offer: &Offer| Some((COSTS.iter().find(|entry| entry.0 == offer.method.kind)?.1, cost(offer, 1.0).round()));
    measurements.extend(offers.iter().filter_map(named));
    let cheapest = |cost: &dyn Fn(&Offer) -> f64| offers.iter().min_by(|a, b| cost(a).total_cmp(&cost(b)));
    let best = cheapest(&|offer| cost(offer, 1.0)).expect("there are offers");
    let unhurried = cheapest(&|offer| offer.work + offer.bins * offer.bin_work).expect("there are offers");
    let reason = match (best.method.kind, unhurried.method.kind) {
        _ if !best.merit.is_empty() => best.merit.into(),
        _ if was_sifted => "no index rules out enough, so none is built until queries have paid for it".into(),
        (Kind::Scan, Kind::Scan) => format!("{} distinct rows are too few for an index to help", space.rows()),
        _ => "so few queries would not repay an index".into(),
    };
    let plan = Plan { method: best.method.name(), reason: reason + &finding, measurements };
    // Queries may yet come that are nearer to the items than those are to each other.
    let waiting = Wish { method: Method::auto(), expected_queries: Some(0), ..wish.clone() };
    let wish = if was_sifted && best.method.kind == Kind::Scan { waiting } else { wish_for(best, wish) };
    Ok(Tuned { plan, ..space.tune(&wish, cx)? })
}

fn wish_for(offer: &Offer, wish: &Wish) -> Wish {
    Wish { method: if offer.adapts { Method::auto() } else { offer.method.clone() }, ..wish.clone() }
}
