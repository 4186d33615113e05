//! The bar on standard error, drawn only on a terminal and only once a call has taken a while.

use std::ops::ControlFlow;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use nearwise::Progress;

const PATIENCE: Duration = Duration::from_millis(500);

pub struct Bar(ProgressBar);

impl Bar {
    pub fn new(doing: &str, total: usize) -> Self {
        let template = format!("{doing} {{wide_bar}} {{human_pos}}/{{human_len}}, {{eta}} left");
        let style = ProgressStyle::with_template(&template).expect("the template is valid");
        Self(ProgressBar::new(total as u64).with_style(style))
    }

    /// A watcher for a call that begins with `before` already done.
    pub fn watcher(&self, before: usize) -> impl Fn(Progress) -> ControlFlow<()> + Sync {
        move |progress| {
            if self.0.elapsed() > PATIENCE {
                self.0.set_position((before + progress.done) as u64);
            }
            ControlFlow::Continue(())
        }
    }

    /// Takes the bar off the screen while `write` runs.
    pub fn aside<T>(&self, write: impl FnOnce() -> T) -> T {
        if self.0.elapsed() > PATIENCE { self.0.suspend(write) } else { write() }
    }
}
