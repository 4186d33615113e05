//! From files to items.
//!
//! An array is vectors already. Any other format becomes a list or a [`table::Table`], whose text is then read as the
//! kind of item that the options ask for.

mod delimited;
mod format;
mod fvecs;
mod jsonl;
mod lines;
mod list;
mod npy;
mod numbers;
mod origin;
mod parquet;
mod skipping;
mod source;
mod table;
mod texts;
mod whole;

use std::io::BufRead;
use std::path::Path;

use anyhow::{Context, Result};
use delimited::Dialect;
use encoding_rs::{Encoding, UTF_8};
use format::Format;
use nearwise::Strings;
use nearwise::any::{Items, Kind};
use origin::Numbering;
pub use origin::Origin;
use skipping::Skipping;
pub use source::is_standard_input;
use table::{Selection, Table};
pub use whole::{Column, Sortable, Whole};

use crate::terminal::{note, quoted};
use crate::usage;

/// How to read the data and the queries.
#[derive(clap::Args)]
#[command(next_help_heading = "Reading")]
pub struct Reading {
    /// The format of standard input and of files with unknown extensions; if there are none, of every file
    #[arg(long, value_name = "FORMAT")]
    input_format: Option<Format>,
    /// The encoding of text files without a byte-order mark, such as windows-1252 or shift_jis [default: utf-8]
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    encoding: Option<&'static Encoding>,
    /// Compare text without the spaces around it
    #[arg(long)]
    trim: bool,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    dialect: Dialect,
    #[command(flatten)]
    skipping: Skipping,
}

fn encoding(label: &str) -> Result<&'static Encoding> {
    // Python's and iconv's spellings differ from the standard labels by their hyphens.
    let known = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
    known(label).or_else(|| known(&label.replace('-', ""))).context("unknown encoding; try windows-1252 or utf-16le")
}

/// The rows of one input.
pub struct Input {
    pub items: Items,
    pub origin: Origin,
}

/// What the rows of an input must be.
#[derive(Clone, Copy)]
struct Shape {
    kind: Kind,
    /// Of vectors, once it is known.
    width: Option<usize>,
}

impl Shape {
    fn of(items: &Items) -> Self {
        match items {
            Items::Text(_) => Self { kind: Kind::Text, width: None },
            Items::Vectors(matrix) => Self { kind: Kind::Vectors, width: Some(matrix.width()) },
            Items::Places(_) => Self { kind: Kind::Places, width: None },
        }
    }
}

#[derive(Clone, Copy)]
enum Role<'a> {
    Data,
    /// Queries take the data's shape, and if that was a table, the columns of the same names.
    Queries {
        shape: Shape,
        columns: &'a [String],
    },
}

impl<'a> Role<'a> {
    fn columns(self) -> &'a [String] {
        if let Self::Queries { columns, .. } = self { columns } else { &[] }
    }
}

/// The reading of one command's inputs. An option must apply to at least one of them.
struct Reader<'a> {
    options: &'a Reading,
    /// What the options say of the data.
    kind: Option<Kind>,
    whole: Option<Whole<'a>>,
    all_extensions_known: bool,
    met_text: bool,
    met_table: bool,
    met_delimited: bool,
}

impl Reading {
    /// The data and the queries, which come from a file or else from `arguments`. `measured` is the metric's kind.
    #[allow(dead_code)]
    pub fn read(
        &self,
        paths: (&Path, Option<&Path>),
        arguments: &[String],
        measured: Option<Kind>,
    ) -> Result<(Input, Option<Input>)> {
        self.read_with(paths, arguments, measured, None)
    }

    pub fn read_with(
        &self,
        (data, queries): (&Path, Option<&Path>),
        arguments: &[String],
        measured: Option<Kind>,
        whole: Option<Whole>,
    ) -> Result<(Input, Option<Input>)> {
        if is_standard_input(data) && queries.is_some_and(is_standard_input) {
            return Err(usage("standard input can hold the data or the queries, not both"));
        }
        let all_extensions_known = queries.into_iter().chain([data]).all(|path| Format::of_name(path).is_some());
        let kind = self.selection.kind(measured)?;
        let mut reader = Reader {
            options: self,
            kind,
            whole,
            all_extensions_known,
            met_text: false,
            met_table: false,
            met_delimited: false,
        };
        let data = reader.file(data, Role::Data)?;
        let shape = Shape::of(&data.items);
        let is_renamed = whole.is_some_and(|whole| whole.data_column.is_some());
        let columns = if reader.met_table && !is_renamed { &data.origin.columns[..] } else { &[] };
        let queries = match queries {
            Some(path) => Some(reader.file(path, Role::Queries { shape, columns })?),
            None if arguments.is_empty() => None,
            None => Some(self.arguments(arguments, shape)?),
        };
        reader.check_options(shape.kind)?;
        Ok((data, queries))
    }

    fn arguments(&self, arguments: &[String], shape: Shape) -> Result<Input> {
        let is_file = |path: &Path| Format::of_name(path).is_some() && path.is_file();
        if let Some(file) = arguments.iter().find(|argument| is_file(argument.as_ref())) {
            note(format!("{} is taken as a query; --queries reads a file of them", quoted(file)));
        }
        list::read(arguments.into(), shape, self.trim, Origin::new("the command line", Numbering::new("query", 1)))
    }

    fn table_option(&self) -> Option<&'static str> {
        self.selection.given().or(self.dialect.given())
    }
}

impl Reader<'_> {
    fn file(&mut self, path: &Path, role: Role) -> Result<Input> {
        let name = if is_standard_input(path) { "standard input".into() } else { path.display().to_string() };
        let input = self.parse(path, &name, role).with_context(|| name.clone())?;
        if input.items.is_empty() {
            note(format!("{name} has no rows"));
        }
        Ok(input)
    }

    fn parse(&mut self, path: &Path, name: &str, role: Role) -> Result<Input> {
        let mut source = source::open(path)?;
        let named = Format::of_name(path);
        let stated = self.options.input_format.filter(|_| named.is_none() || self.all_extensions_known);
        let format = stated.or(Format::of_head(source.fill_buf()?)?).or(named).unwrap_or(Format::Lines);
        let is_array = matches!(format, Format::Npy | Format::Fvecs);
        let shape = match role {
            Role::Queries { shape, .. } => shape,
            Role::Data => {
                Shape { kind: self.kind.unwrap_or(if is_array { Kind::Vectors } else { Kind::Text }), width: None }
            }
        };
        if is_array {
            if shape.kind != Kind::Vectors {
                return Err(usage(format!("it holds vectors, not {}", format!("{:?}", shape.kind).to_lowercase())));
            }
            let read = if format == Format::Npy { npy::read } else { fvecs::read };
            let matrix = read(source, shape.width)?;
            return Ok(Input { items: Items::Vectors(matrix), origin: Origin::new(name, Numbering::new("row", 0)) });
        }

        if format == Format::Parquet {
            return self.select(parquet::read(source)?, name, role, shape.kind);
        }

        let Reading { encoding, trim, dialect, skipping: Skipping(skip_invalid), .. } = self.options;
        let (selection, further) = (self.selection(role), self.whole.map_or(&[][..], |whole| whole.names));
        let (text, mut names) = (source::text(source, encoding.unwrap_or(UTF_8))?, selection.names());
        names.extend(further);
        names.extend(role.columns().iter().map(String::as_str));
        self.met_text = true;
        let may_be_json = format == Format::Lines && stated.is_none() && !names.is_empty();
        if format == Format::Jsonl || (may_be_json && jsonl::recognizes(&text)) {
            let table = jsonl::read(&text, *skip_invalid)?;
            drop(text);
            return self.select(table, name, role, shape.kind);
        }
        // Tables are often saved as .txt or piped in, but so are plain lists of queries.
        let is_table = match role {
            _ if format != Format::Lines => true,
            _ if stated.is_some() => false,
            Role::Data => self.options.table_option().is_some() || !further.is_empty(),
            Role::Queries { .. } => dialect.recognizes(&text, &names),
        };
        if is_table {
            self.met_delimited = true;
            let table =
                dialect.read(text, name, if format == Format::Csv { b',' } else { b'\t' }, &names, *skip_invalid)?;
            return self.select(table, name, role, shape.kind);
        }
        let rows = Strings::from(lines::split(&text));
        drop(text);
        list::read(rows, shape, *trim, Origin::new(name, Numbering::new("line", 1)))
    }

    fn selection(&self, role: Role) -> Selection {
        let renamed = self.whole.and_then(|whole| whole.data_column).filter(|_| matches!(role, Role::Data));
        renamed.map_or_else(|| self.options.selection.clone(), |name| self.options.selection.with_column(name))
    }

    fn select(&mut self, table: Table, name: &str, role: Role, kind: Kind) -> Result<Input> {
        self.met_table = true;
        let (selection, is_open) = (self.selection(role), self.kind.is_none() && matches!(role, Role::Data));
        let kind = if is_open && selection.holds_vectors(&table) { Kind::Vectors } else { kind };
        let mut input = selection.read(&table, name, role, kind, self.options.trim)?;
        (input.origin.table, input.origin.decimal) = (self.whole.map(|_| table), selection.decimal);
        Ok(input)
    }

    fn check_options(&self, kind: Kind) -> Result<()> {
        let Reading { encoding, trim, selection, dialect, .. } = self.options;
        let unused = [
            (self.options.table_option().filter(|_| !self.met_table), "tables"),
            (dialect.given().filter(|_| !self.met_delimited), "CSV and TSV"),
            (encoding.and(Some("--encoding")).filter(|_| !self.met_text), "text files"),
            (trim.then_some("--trim").filter(|_| kind != Kind::Text), "text"),
            (
                selection
                    .decimal
                    .and(Some("--decimal"))
                    .filter(|_| kind == Kind::Text && self.whole.is_none_or(|whole| whole.names.is_empty())),
                "numbers",
            ),
        ];
        match unused.into_iter().find_map(|(option, inputs)| Some((option?, inputs))) {
            Some((option, inputs)) => Err(usage(format!("{option} applies only to {inputs}"))),
            None => Ok(()),
        }
    }
}
