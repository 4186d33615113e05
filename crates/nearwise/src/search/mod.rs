//! What every search shares: the traits, the collector, the best-first driver, threads and cancellation.

mod allowance;
mod best_first;
mod collector;
mod context;
mod lazy;
mod method;
mod positions;
mod similarity;
mod threads;
mod traits;

pub use allowance::Allowance;
pub use best_first::{Tree, Visit, search_best_first};
pub use collector::{Collector, Cost, Goal};
pub use context::{Context, Progress, Watcher};
pub use lazy::Lazy;
pub use method::{Kind, Method};
pub use positions::Positions;
pub use similarity::Similarity;
pub use threads::all_cores;
pub use traits::{Batch, Evaluation, Geometry, Plan, Probe, Searcher, Space, Structure, Tuned, Wish};
