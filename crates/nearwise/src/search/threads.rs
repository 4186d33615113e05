//! Running tasks on all cores, in a way that survives `fork` and lets the caller keep watching.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex};

use rayon_core::{ThreadPool, ThreadPoolBuilder};

use super::Context;
use super::context::REPORT_EVERY;
use crate::error::Result;
use crate::store::Guard;

impl Context<'_> {
    /// Runs `task` on every item, in no fixed order, and stops at the first error. Tasks must not nest.
    pub fn for_each<I: Send>(&self, items: Vec<I>, task: impl Fn(I) -> Result<()> + Sync) -> Result<()> {
        self.for_each_with(items, || (), |(), item| task(item))
    }

    /// As [`Self::for_each`], with a scratch value for each thread.
    pub fn for_each_with<I: Send, T>(
        &self,
        items: Vec<I>,
        scratch: impl Fn() -> T + Sync,
        task: impl Fn(&mut T, I) -> Result<()> + Sync,
    ) -> Result<()> {
        let threads = self.threads.min(items.len());
        let queue = Mutex::new(items.into_iter());
        let next = || queue.lock().expect("taking an item cannot panic").next();
        self.on_threads(threads, &|| {
            let mut scratch = scratch();
            std::iter::from_fn(next).try_for_each(|item| task(&mut scratch, item).and_then(|()| self.poll()))
        })
    }

    /// The results of `task` for every item, in order.
    pub fn map<I: Send, R: Send>(
        &self,
        items: impl IntoIterator<Item = I>,
        task: impl Fn(I) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let items = Vec::from_iter(items);
        let mut results: Vec<Option<R>> = items.iter().map(|_| None).collect();
        self.for_each(items.into_iter().zip(&mut results).collect(), |(item, result)| {
            *result = Some(task(item)?);
            Ok(())
        })?;
        Ok(results.into_iter().flatten().collect())
    }

    /// The caller works too, and then polls while it waits: only its thread can hear Ctrl-C.
    fn on_threads(&self, threads: usize, work: &(dyn Fn() -> Result<()> + Sync)) -> Result<()> {
        let Some(pool) = (threads > 1).then(|| pool(self.threads - 1)).flatten() else { return work() };
        let failure = Mutex::new(None);
        let attempt = || {
            if let Err(error) = work() {
                // Before stopping the others, so that their `Cancelled` cannot hide the cause.
                failure.lock().expect("storing an error cannot panic").get_or_insert(error);
                self.stop();
            }
        };
        pool.in_place_scope(|scope| {
            let (working, finished) = channel::<()>();
            for working in vec![working; threads - 1] {
                let attempt = Guard::passed_on(attempt);
                scope.spawn(|_| {
                    attempt();
                    drop(working);
                });
            }
            attempt();
            while finished.recv_timeout(REPORT_EVERY) == Err(RecvTimeoutError::Timeout) {
                let _ = self.poll();
            }
        });
        failure.into_inner().expect("storing an error cannot panic").map_or_else(|| self.poll(), Err)
    }
}

/// The cores that this process may use.
pub fn all_cores() -> usize {
    // Asking reads several files. A `OnceLock` could be inherited half-set by a forked child.
    static CORES: AtomicUsize = AtomicUsize::new(0);
    if CORES.load(Relaxed) == 0 {
        CORES.store(std::thread::available_parallelism().map_or(1, NonZero::get), Relaxed);
    }
    CORES.load(Relaxed)
}

/// A pool of at least `helpers` threads that belongs to this process. `None` if the system grants no threads.
fn pool(helpers: usize) -> Option<Arc<ThreadPool>> {
    static SHARED: Mutex<Option<(u32, Arc<ThreadPool>)>> = Mutex::new(None);
    let create = || {
        let builder = ThreadPoolBuilder::new().num_threads(helpers).thread_name(|i| format!("nearwise-{i}"));
        builder.build().ok().map(Arc::new)
    };
    // A child may inherit the lock from a thread that it does not have, so nobody waits for it.
    let Ok(mut shared) = SHARED.try_lock() else { return create() };
    let process = std::process::id();
    // A parent's pool has no threads here, and dropping it would signal them.
    std::mem::forget(shared.take_if(|(owner, _)| *owner != process));
    if shared.as_ref().is_none_or(|(_, pool)| pool.current_num_threads() < helpers) {
        *shared = Some((process, create()?));
    }
    shared.as_ref().map(|(_, pool)| pool.clone())
}
