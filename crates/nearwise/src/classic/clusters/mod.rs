//! Trees of centres, each with the ball that covers its items.

pub mod antipole_tree;
pub mod bisector_tree;
pub mod list_of_clusters;
pub mod m_tree;
