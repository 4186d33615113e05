//! What one call shares among its threads: the instruction set, progress and cancellation.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use fearless_simd::Level;

use crate::error::{Error, Result};

/// How far a call has come.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// The queries answered, or in a build the rows placed.
    pub done: usize,
    /// What `done` ends at.
    pub total: usize,
}

/// Hears of a long call's progress some twenty times a second, always on the calling thread, and may cancel it.
pub type Watcher<'a> = &'a (dyn Fn(Progress) -> ControlFlow<()> + Sync);

pub const REPORT_EVERY: Duration = Duration::from_millis(50);

pub struct Context<'a> {
    pub level: Level,
    pub threads: usize,
    watch: Option<Watch<'a>>,
    stopped: AtomicBool,
    done: AtomicUsize,
    total: usize,
}

struct Watch<'a> {
    watcher: Watcher<'a>,
    caller: ThreadId,
    began: Instant,
    reports: AtomicU64,
}

impl<'a> Context<'a> {
    pub fn new(level: Level, threads: usize, watcher: Option<Watcher<'a>>, total: usize) -> Self {
        let watch = watcher.map(|watcher| Watch {
            watcher,
            caller: thread::current().id(),
            began: Instant::now(),
            reports: AtomicU64::new(0),
        });
        Self { level, threads, watch, stopped: AtomicBool::new(false), done: AtomicUsize::new(0), total }
    }

    /// For a small job on the calling thread.
    pub fn alone() -> Self {
        Self::new(Level::baseline(), 1, None, 0)
    }

    /// Fails once the call is cancelled. Every loop calls it after some milliseconds of work at most.
    #[inline]
    pub fn poll(&self) -> Result<()> {
        if let Some(watch) = &self.watch {
            self.report(watch);
        }
        if self.stopped.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    fn report(&self, watch: &Watch) {
        let due = (watch.began.elapsed().as_nanos() / REPORT_EVERY.as_nanos()) as u64;
        if due > watch.reports.load(Relaxed) && thread::current().id() == watch.caller && !self.stopped.load(Relaxed) {
            watch.reports.store(due, Relaxed);
            let progress = Progress { done: self.done.load(Relaxed).min(self.total), total: self.total };
            if (watch.watcher)(progress).is_break() {
                self.stop();
            }
        }
    }

    pub fn done(&self) -> usize {
        self.done.load(Relaxed)
    }

    pub fn share_done(&self) -> f64 {
        self.done().max(1) as f64 / self.total.max(1) as f64
    }

    pub fn advance(&self, done: usize) {
        self.done.fetch_add(done, Relaxed);
    }

    pub(super) fn stop(&self) {
        self.stopped.store(true, Relaxed);
    }
}
