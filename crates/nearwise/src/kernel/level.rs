//! Which instruction set the kernels use.

use fearless_simd::Level;

use crate::error::{Result, by_name};

/// Every level that this processor has, best first.
pub fn levels() -> Vec<(&'static str, Level)> {
    let best = Level::new();
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let levels = [
        ("avx512", best.as_avx512().map(Level::Avx512)),
        ("avx2", best.as_avx2().map(Level::Avx2)),
        ("sse4.2", best.as_sse4_2().map(Level::Sse4_2)),
        ("sse2", best.as_sse2().map(Level::Sse2)),
    ];
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
    let levels = [(if cfg!(target_arch = "aarch64") { "neon" } else { "portable" }, Some(best))];
    let levels = levels.into_iter().filter_map(|(name, level)| Some((name, level?)));
    #[cfg(test)]
    let levels = levels.chain([("scalar", Level::fallback())]);
    levels.collect()
}

/// The best level, or the one that the environment variable `NEARWISE_SIMD` names.
pub fn chosen_level() -> Result<Level> {
    match std::env::var("NEARWISE_SIMD") {
        Ok(name) if !name.is_empty() => by_name("NEARWISE_SIMD level", &name, &levels()),
        _ => Ok(Level::new()),
    }
}

pub fn level_name(level: Level) -> &'static str {
    let same = |other: &Level| std::mem::discriminant(other) == std::mem::discriminant(&level);
    levels().into_iter().find(|(_, other)| same(other)).map_or("portable", |(name, _)| name)
}
