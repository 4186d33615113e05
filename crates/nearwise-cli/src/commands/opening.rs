//! A command's data: a file of items, which is then indexed, or an index file.

use std::path::Path;

use anyhow::Result;
use nearwise::any::{AnyIndex, Metric};
use nearwise::paged::{PagedFile, Paging};
use nearwise::{Builder, Method};

use super::indexing::build;
use super::measuring::Measuring;
use crate::readers::stored::{Given, Paged, Stored, is_index};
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
        self.check(paths, whole)?;
        if !is_index(paths.0) {
            let (data, queries) = reading.read_with(paths, arguments, measuring.kind()?, whole)?;
            let metric = measuring.metric(&data.items, by_similarity)?;
            return Ok((Data::Items(data), queries, metric));
        }
        if PagedFile::is_one(paths.0) {
            let (paged, queries) = self.open_pages(paths, arguments, whole)?;
            let (index, origin) = paged.load(builder, whole.is_some())?;
            return Ok((Data::Index(index, origin), queries, paged.metric));
        }
        let stored = Stored::open(paths.0, builder)?;
        self.check_metric(paths.0, &stored.metric)?;
        let queries = stored.manner()?.queries((reading, given), paths.1, arguments, whole)?;
        let origin = stored.origin(whole.is_some())?;
        Ok((Data::Index(stored.index, origin), queries, stored.metric))
    }

    /// As [`Self::open`], for a paged index that is to stay on disk.
    pub fn open_pages(
        &self,
        paths: (&Path, Option<&Path>),
        arguments: &[String],
        whole: Option<Whole>,
    ) -> Result<(Paged, Option<Input>)> {
        self.check(paths, whole)?;
        let paged =
            Paged::open(paths.0, Paging::new().builder(self.builder.clone().method(Method::auto())).read_only(true))?;
        self.check_metric(paths.0, &paged.metric)?;
        let queries = paged.manner()?.queries((self.reading, self.given), paths.1, arguments, whole)?;
        Ok((paged, queries))
    }

    fn check(&self, paths: (&Path, Option<&Path>), whole: Option<Whole>) -> Result<()> {
        if let Some(queries) = paths.1.filter(|path| is_index(path)) {
            return Err(usage(format!(
                "{} is an index, which can only be the data that is searched",
                queries.display()
            )));
        }
        let mut settled = SETTLED.into_iter().chain(Method::OPTIONS.iter().map(|option| option.0));
        let renaming = whole.and_then(|whole| whole.data_column).map(|_| "second_column");
        match settled.find(|option| self.given.has(option)).or(renaming).filter(|_| is_index(paths.0)) {
            Some(option) => Err(usage(format!(
                "--{} does not apply to {}, which is built already",
                option.replace('_', "-"),
                paths.0.display()
            ))),
            None => Ok(()),
        }
    }

    fn check_metric(&self, path: &Path, own: &Metric) -> Result<()> {
        match self.measuring.metric.as_ref().filter(|&other| other != own.name()) {
            Some(other) => {
                Err(usage(format!("{} is an index under {}, not under {other}", path.display(), own.name())))
            }
            None => Ok(()),
        }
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
