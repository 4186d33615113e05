//! The options that say how the data is indexed.

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use nearwise::any::{AnyIndex, Metric};
use nearwise::{Builder, Invalid, Method};

use crate::progress::Bar;
use crate::readers::{Input, Origin};

#[derive(clap::Args)]
#[command(next_help_heading = "Index")]
pub struct Indexing {
    /// The structure; no choice changes an answer
    #[arg(long, value_name = "NAME", default_value = "auto", value_parser = PossibleValuesParser::new(Method::names()))]
    method: String,
    /// The children of a tree's node
    #[arg(long, value_name = "N")]
    arity: Option<usize>,
    /// The share of a node's items that its innermost child takes
    #[arg(long, value_name = "SHARE")]
    inner_share: Option<f64>,
    /// The most items in a tree's leaf
    #[arg(long, value_name = "N")]
    leaf_size: Option<usize>,
    /// Seeds the random choices of the build
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// Leave out bad rows and queries, and count them
    #[arg(long)]
    skip_invalid: bool,
}

impl Indexing {
    /// Blank rows are never an error in a file.
    pub fn invalid(&self) -> Invalid {
        if self.skip_invalid { Invalid::Skip } else { Invalid::SkipMissing }
    }

    pub fn builder<'a>(&self) -> Result<Builder<'a>> {
        let mut method: Method = self.method.parse()?;
        method = self.arity.into_iter().fold(method, Method::arity);
        method = self.inner_share.into_iter().fold(method, Method::inner_share);
        method = self.leaf_size.into_iter().fold(method, Method::leaf_size);
        let builder = Builder::new().method(method).seed(self.seed).invalid(self.invalid());
        let builder = self.threads.into_iter().fold(builder, Builder::threads);
        builder.check()?;
        Ok(builder)
    }
}

pub fn build(Input { items, origin }: Input, metric: &Metric, builder: Builder) -> Result<(AnyIndex, Origin)> {
    let bar = Bar::new("indexing", items.len());
    let index = AnyIndex::build(items, metric, &builder.watch(&bar.watcher(0))).map_err(|e| origin.explain(e, 0))?;
    drop(bar);
    origin.report_skipped(index.skipped());
    Ok((index, origin))
}
