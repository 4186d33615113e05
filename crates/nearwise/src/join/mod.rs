//! Pairs and groups.
