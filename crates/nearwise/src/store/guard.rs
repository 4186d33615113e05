//! Turning the panics that a forged file can cause into errors.
//!
//! Loading checks whatever sizes an allocation or bounds a loop. It cannot prove that every stored value agrees with
//! every other, short of building again. Where one does not, a bounds check fails, and that is caught here.

use std::any::Any;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::error::{Error, Fault, Result};

thread_local! {
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// The name of the file that some values came from, if they did.
#[derive(Clone, Default)]
pub struct Guard(Option<Arc<str>>);

/// The panic of a user's function, which is no fault of a file.
struct Foreign(Box<dyn Any + Send>);

impl Guard {
    pub fn of(name: &str) -> Self {
        // A `Once` could be inherited half-set by a forked child.
        static IS_HOOKED: AtomicBool = AtomicBool::new(false);
        if !std::thread::panicking() && !IS_HOOKED.swap(true, Relaxed) {
            let report = panic::take_hook();
            panic::set_hook(Box::new(move |panic| {
                if !IS_GUARDED.get() || std::env::var_os("NEARWISE_SHOW_PANICS").is_some() {
                    report(panic);
                }
            }));
        }
        Self(Some(name.into()))
    }

    /// Nothing that `call` leaves half done is seen again: an update has not replaced the state, nor a save the file.
    #[inline]
    pub fn run<T>(&self, call: impl FnOnce() -> Result<T>) -> Result<T> {
        let Some(name) = &self.0 else { return call() };
        caught(true, call).unwrap_or_else(|panic| Err(blame(name, panic)))
    }

    /// For another thread that works on the present call.
    pub fn passed_on(work: impl FnOnce() + Send) -> impl FnOnce() + Send {
        let is_guarded = IS_GUARDED.get();
        move || caught(is_guarded, work).unwrap_or_else(|panic| panic::resume_unwind(panic))
    }

    /// For a user's function, whose panics are reported and reach the caller as they are.
    pub fn lifted<T>(call: impl FnOnce() -> T) -> T {
        if !IS_GUARDED.get() {
            return call();
        }
        caught(false, call).unwrap_or_else(|panic| panic::resume_unwind(Box::new(Foreign(panic))))
    }
}

#[inline]
fn caught<T>(is_guarded: bool, call: impl FnOnce() -> T) -> std::thread::Result<T> {
    let outer = IS_GUARDED.replace(is_guarded);
    let outcome = panic::catch_unwind(AssertUnwindSafe(call));
    IS_GUARDED.set(outer);
    outcome
}

#[cold]
fn blame(name: &str, panic: Box<dyn Any + Send>) -> Error {
    match panic.downcast::<Foreign>() {
        Ok(foreign) if IS_GUARDED.get() => panic::resume_unwind(foreign),
        Ok(foreign) => panic::resume_unwind(foreign.0),
        Err(_) => Error::File { name: name.into(), fault: Fault::Damaged },
    }
}
