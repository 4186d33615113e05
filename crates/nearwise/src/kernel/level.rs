//! Which instruction set the kernels use.

use fearless_simd::Level;

use crate::error::{Result, by_name};

/// Evaluates `$op` with `$simd` as the token of a level, compiled for each. Unlike `fearless_simd::dispatch!` it leaves
/// out SSE4.2, which few machines stop at and which would be a quarter of all kernel code.
macro_rules! dispatch {
    ($level:expr, $simd:ident => $op:expr) => {
        match $level {
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::Avx512($simd) => $crate::kernel::dispatch!(@with $simd, $op),
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::Avx2($simd) => $crate::kernel::dispatch!(@with $simd, $op),
            #[cfg(test)]
            fearless_simd::Level::Fallback($simd) => $crate::kernel::dispatch!(@with $simd, $op),
            #[cfg(target_arch = "x86_64")]
            other => {
                let $simd = other.as_sse2().expect("every x86-64 processor has SSE2");
                $crate::kernel::dispatch!(@with $simd, $op)
            }
            #[cfg(not(target_arch = "x86_64"))]
            other => fearless_simd::dispatch!(other, $simd => $op),
        }
    };
    (@with $simd:ident, $op:expr) => {
        fearless_simd::Simd::vectorize($simd, #[inline(always)] || $op)
    };
}
pub(crate) use dispatch;

/// Every level that this processor has, best first.
pub fn levels() -> Vec<(&'static str, Level)> {
    let best = Level::new();
    #[cfg(target_arch = "x86_64")]
    let levels = [
        ("avx512", best.as_avx512().map(Level::Avx512)),
        ("avx2", best.as_avx2().map(Level::Avx2)),
        ("portable", Some(Level::baseline())),
    ];
    #[cfg(not(target_arch = "x86_64"))]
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
