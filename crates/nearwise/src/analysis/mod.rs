//! How hard the data is, and which index suits it.
