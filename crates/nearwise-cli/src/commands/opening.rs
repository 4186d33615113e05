//! A command's data: a file of items, which is then indexed, or an index file.

use std::path::Path;

use anyhow::Result;
use nearwise::any::{AnyIndex, Metric};
use nearwise::{Builder, Method};

use super::indexing::build;
use super::measuring::Measuring;
use crate::readers::stored::{Given, Stored, is_index};
use crate::readers::{Input, Origin, Reading, Whole};
use crate::usage;

/// With the options of methods, those that an index file has settled.
const SETTLED: [&str; 7] = ["method", "seed", "matrix", "fold", "p", "period", "length"];

pub struct Opening<'a> {
    pub reading: &'a Reading,
    pub measuring: &'a Measuring,
    pub given: &'a Given,
    pub builder: &'a Builder<'a>,
    pub by_similarity: bool,
}

pub enum Data {
    Items(Input),
    Index(AnyIndex, Origin),
}

impl Opening<'_> {
    /// The data, the queries, which come from a file or else from `arguments`, and the metric.
    pub fn open(
        &self,
        paths: (&Path, Option<&Path>),
        arguments: &[String],
        whole: Option<Whole>,
    ) -> Result<(Data, Option<Input>, Metric)> {
        let Self { reading, measuring, given, builder, by_similarity } = *self;
        if let Some(queries) = paths.1.filter(|path| is_index(path)) {
            return Err(usage(format!(
                "{} is an index, which can only be the data that is searched",
                queries.display()
            )));
        }
        if !is_index(paths.0) {
            let (data, queries) = reading.read_with(paths, arguments, measuring.kind()?, whole)?;
            let metric = measuring.metric(&data.items, by_similarity)?;
            return Ok((Data::Items(data), queries, metric));
        }
        let (name, mut settled) =
            (paths.0.display(), SETTLED.into_iter().chain(Method::OPTIONS.iter().map(|option| option.0)));
        if let Some(option) = settled.find(|option| given.has(option)) {
            return Err(usage(format!(
                "--{} does not apply to {name}, which is built already",
                option.replace('_', "-")
            )));
        }
        if whole.is_some_and(|whole| whole.data_column.is_some()) {
            return Err(usage(format!("--second-column does not apply to {name}, which is built already")));
        }
        let stored = Stored::open(paths.0, builder)?;
        if let Some(other) = measuring.metric.as_ref().filter(|&other| other != stored.metric.name()) {
            return Err(usage(format!("{name} is an index under {}, not under {other}", stored.metric.name())));
        }
        let queries = stored.queries((reading, given), paths.1, arguments, whole)?;
        let origin = stored.origin(whole.is_some())?;
        Ok((Data::Index(stored.index, origin), queries, stored.metric))
    }
}

impl Data {
    /// The number of positions.
    pub fn rows(&self) -> usize {
        match self {
            Self::Items(input) => input.items.len(),
            Self::Index(index, _) => index.issued(),
        }
    }

    pub fn origin(&self) -> &Origin {
        let (Self::Items(Input { origin, .. }) | Self::Index(_, origin)) = self;
        origin
    }

    pub fn indexed(self, metric: &Metric, builder: Builder) -> Result<(AnyIndex, Origin)> {
        match self {
            Self::Items(input) => build(input, metric, builder),
            Self::Index(index, origin) => Ok((index, origin)),
        }
    }
}
