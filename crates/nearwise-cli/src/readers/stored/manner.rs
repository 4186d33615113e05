//! Reading queries and new rows as the items of an index were read.

use std::path::Path;

use anyhow::Result;
use nearwise::any::Kind;

use super::Given;
use crate::readers::proteins::Lengths;
use crate::readers::{Input, Reader, Reading, Role, Shape, Whole};

/// What an index remembers of that.
pub struct Manner {
    pub(super) kind: Kind,
    pub(super) width: Option<usize>,
    pub(super) options: Vec<String>,
    /// The columns of the items, and the others that are stored.
    pub(super) columns: Vec<String>,
    pub(super) stored: Vec<String>,
    /// Of windows.
    pub(super) lengths: Option<Vec<usize>>,
}

impl Manner {
    /// Queries, from a file or else from `arguments`, read as the items were unless the options say otherwise.
    pub fn queries(
        &self,
        (reading, given): (&Reading, &Given),
        path: Option<&Path>,
        arguments: &[String],
        whole: Option<Whole>,
    ) -> Result<Option<Input>> {
        let options = given.reading(&self.options)?;
        options.cells.kind(Some(self.kind))?;
        let (kind, width, notation) = (self.kind, self.width, options.cells.notation);
        let mut reader = Reader::new(&options, Shape { kind, width, notation, is_guessed: false }, path, whole);
        let columns = if given.names_columns() { &[][..] } else { &self.columns };
        let queries = match path {
            Some(path) => Some(reader.file(path, Role::Queries { columns })?),
            None if arguments.is_empty() => None,
            None => Some(options.arguments(arguments, &mut reader.shape)?),
        };
        Reader { options: reading, ..reader }.check_options()?;
        Ok(queries)
    }

    /// Items to add, read as queries are.
    pub fn more(
        &self,
        reading: (&Reading, &Given),
        path: Option<&Path>,
        arguments: &[String],
    ) -> Result<Option<Input>> {
        let names = Vec::from_iter(self.stored.iter().map(String::as_str));
        let whole = (!names.is_empty()).then_some(Whole { names: &names, data_column: None });
        let input = self.queries(reading, path, arguments, whole)?;
        match self.lengths.as_deref() {
            Some(lengths) => input.map(|input| Lengths(lengths.into()).cut(input, reading.0.skipping.0)).transpose(),
            None => Ok(input),
        }
    }
}
