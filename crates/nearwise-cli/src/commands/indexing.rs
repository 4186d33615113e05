//! The options that say how the data is indexed.

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgMatches, Command};
use nearwise::any::{AnyIndex, Metric};
use nearwise::{Builder, Invalid, Method, Plan, Stats};

use crate::progress::Bar;
use crate::readers::{Input, Origin};
use crate::terminal::{counted, note};

#[derive(clap::Args)]
#[command(next_help_heading = "Index")]
pub struct Indexing {
    /// The structure; no choice changes an answer
    #[arg(long, value_name = "NAME", default_value = "auto", value_parser = PossibleValuesParser::new(Method::names()))]
    method: String,
    #[command(flatten)]
    options: MethodOptions,
    /// Seeds the random choices of the build
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    working: Working,
}

/// The options of every command that reads rows.
#[derive(clap::Args)]
pub struct Working {
    /// [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// Leave out bad rows and queries, and count them
    #[arg(long)]
    skip_invalid: bool,
}

/// A flag for each of [`Method::OPTIONS`], and the values given.
struct MethodOptions(Vec<(&'static str, String)>);

impl clap::Args for MethodOptions {
    fn augment_args(command: Command) -> Command {
        command.args(Method::OPTIONS.iter().map(|&(name, help)| {
            Arg::new(name).long(name.replace('_', "-")).value_name("VALUE").help(help).allow_negative_numbers(true)
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for MethodOptions {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(
            Method::OPTIONS.iter().filter_map(|&(name, _)| Some((name, matches.get_one(name).cloned()?))).collect(),
        ))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|given| self.0.extend(given.0))
    }
}

impl Working {
    /// Blank rows are never an error in a file.
    pub fn invalid(&self) -> Invalid {
        if self.skip_invalid { Invalid::Skip } else { Invalid::SkipMissing }
    }

    pub fn builder<'a>(&self, method: Method) -> Result<Builder<'a>> {
        let builder = Builder::new().method(method).invalid(self.invalid());
        let builder = self.threads.into_iter().fold(builder, Builder::threads);
        builder.check()?;
        Ok(builder)
    }
}

impl Indexing {
    pub fn invalid(&self) -> Invalid {
        self.working.invalid()
    }

    pub fn builder<'a>(&self) -> Result<Builder<'a>> {
        let method: Method = self.method.parse()?;
        let method = self.options.0.iter().try_fold(method, |method, (name, value)| method.option(name, value))?;
        Ok(self.working.builder(method)?.seed(self.seed))
    }
}

pub fn build(Input { items, origin }: Input, metric: &Metric, builder: Builder) -> Result<(AnyIndex, Origin)> {
    let bar = Bar::new("indexing", items.len());
    let index = AnyIndex::build(items, metric, &builder.watch(&bar.watcher(0))).map_err(|e| origin.explain(e, 0))?;
    drop(bar);
    origin.report_skipped(index.skipped());
    Ok((index, origin))
}

/// What `--stats` says of an index.
pub fn report_index(index: &AnyIndex) {
    report_stats(index.plan(), &index.stats());
}

pub fn report_stats(plan: &Plan, stats: &Stats) {
    let megabytes = |bytes: usize| format!("{:.1} MB", bytes as f64 / 1e6);
    note(format!("method {}: {}", plan.method, plan.reason));
    note(format!(
        "{} in {}, built in {:.3} s on {} with {}",
        counted(stats.items, "item", "items"),
        megabytes(stats.bytes),
        stats.build_seconds,
        counted(stats.threads, "thread", "threads"),
        stats.simd
    ));
    for part in &stats.structures {
        let mut facts = vec![megabytes(part.bytes)];
        facts.extend((part.build_evaluations > 0).then(|| format!("{} evaluations to build", part.build_evaluations)));
        facts.extend(part.height.map(|height| format!("height {height}")));
        facts.extend(part.fill.map(|fill| format!("fill {fill:.2}")));
        facts.extend(part.worst_case.map(|worst| format!("at most {worst} evaluations within tau")));
        note(format!("  {}: {}", part.name, facts.join(", ")));
    }
}
