//! The rules and bounds that the paged trees share with those in memory.

pub use super::adapter::Measure;
pub use super::audit::check_claim;
pub use super::bounds::{CAP, Known, Margin, plane, rounded_up};
pub use super::clusters::m_tree::{Ball, PROMOTIONS, choose, promote};
pub use super::distances::Distances;
pub use super::hyperplanes::sa_tree::{ARITY, is_neighbour};
pub use super::visit::{Step, Stop, Stored, Visit};
