//! `analyze`, `compare` and `model`.
