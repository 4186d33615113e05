//! Refusing an answer before it takes too much memory.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::error::{Error, Result};

/// The memory that the hits of one call may take.
pub struct Allowance {
    limit: OnceLock<usize>,
    used: AtomicUsize,
    hit_bytes: usize,
}

impl Allowance {
    /// A distance and a position, as returned.
    pub const HIT_BYTES: usize = 16;
    /// Fits on any machine, so small results need not ask the system for its memory.
    const MODEST: usize = 16 << 20;
    /// Stands for the hits once a charge has failed. Some were lost then, so no refund may make up for it.
    const SPENT: usize = usize::MAX / 2;

    /// Without a limit, half the memory.
    pub fn new(limit: Option<usize>) -> Self {
        Self {
            limit: limit.map_or_else(OnceLock::new, OnceLock::from),
            used: AtomicUsize::new(0),
            hit_bytes: Self::HIT_BYTES,
        }
    }

    pub fn for_hits_of(self, hit_bytes: usize) -> Self {
        Self { hit_bytes, ..self }
    }

    /// Forgets all charges, and says whether one of them failed.
    pub fn reset(&self) -> bool {
        self.used.swap(0, Relaxed) > Self::SPENT / 2
    }

    pub fn charge(&self, hits: usize) -> Result<()> {
        self.check(self.used.fetch_add(hits, Relaxed).saturating_add(hits))
            .inspect_err(|_| self.used.store(Self::SPENT, Relaxed))
    }

    pub fn refund(&self, hits: usize) {
        self.used.fetch_sub(hits, Relaxed);
    }

    /// Fails if the answer is large already, and would not fit at the pace of the share that is done.
    pub fn check_pace(&self, share: f64) -> Result<()> {
        let used = self.used.load(Relaxed);
        if used < 8 << 20 { Ok(()) } else { self.check((used as f64 / share) as usize) }
    }

    /// Whether this many hits would fit.
    pub fn check(&self, hits: usize) -> Result<()> {
        let bytes = hits.saturating_mul(self.hit_bytes);
        if bytes <= Self::MODEST && self.limit.get().is_none() {
            return Ok(());
        }
        let limit = *self.limit.get_or_init(half_the_memory);
        if bytes <= limit { Ok(()) } else { Err(Error::TooLarge { limit }) }
    }
}

fn half_the_memory() -> usize {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let total = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
    // A system that cannot be asked reports 0.
    usize::try_from(total / 2).ok().filter(|&half| half > 0).unwrap_or(usize::MAX)
}

#[cfg(test)]
mod tests {
    use super::Allowance;

    #[test]
    fn a_refund_makes_room_unless_a_charge_has_failed() {
        let allowance = Allowance::new(Some(10 * Allowance::HIT_BYTES));
        allowance.charge(10).unwrap();
        allowance.refund(4);
        allowance.charge(4).unwrap();
        assert!(!allowance.reset());

        for is_charged_again in [false, true] {
            allowance.charge(10).unwrap();
            assert!(allowance.charge(1).is_err());
            allowance.refund(11);
            assert!(!is_charged_again || allowance.charge(0).is_err());
            assert!(allowance.reset(), "hits were lost");
        }
    }
}
