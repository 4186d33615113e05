//! What every search shares: the traits, the collector, threads and cancellation.

mod allowance;
mod axioms;
mod collector;
mod context;
mod key;
mod lazy;
mod method;
mod offer;
mod positions;
mod similarity;
mod split;
mod stored;
mod threads;
mod tombstones;
mod traits;

pub use allowance::Allowance;
pub use axioms::{Axioms, Decisions, Trust};
pub use collector::{Approximation, Block, Collector, Cost, Floor, Goal, Partition, Piles};
pub use context::{Context, Progress, Watcher};
pub use lazy::Lazy;
pub use method::{Kind, Method, PivotSelection};
pub use offer::{Menu, Offer, Sieve};
pub use positions::Positions;
pub use similarity::Similarity;
pub use split::{Decide, Item, Split};
pub use threads::all_cores;
pub use tombstones::Tombstones;
pub use traits::*;
