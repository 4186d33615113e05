//! From files to items.
//!
//! Arrays, FPS and FASTA say what they hold. Any other format becomes a list or a [`table::Table`], whose text is then
//! read as the kind of item that the options ask for.

mod cells;
mod delimited;
mod format;
mod fps;
mod fvecs;
mod jsonl;
mod lines;
mod list;
mod npy;
mod numbers;
mod origin;
mod parquet;
mod proteins;
mod skipping;
mod source;
pub mod stored;
mod table;
mod texts;
mod whole;

use std::io::BufRead;
use std::path::Path;

use anyhow::{Context, Result};
use cells::{Cells, Notation};
use delimited::Dialect;
use encoding_rs::{Encoding, UTF_8};
use format::Format;
use nearwise::Strings;
use nearwise::any::{Items, Kind};
use origin::Numbering;
pub use origin::Origin;
use proteins::Lengths;
use skipping::Skipping;
pub use source::is_standard_input;
use table::{Selection, Table};
pub use whole::{Column, Whole};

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
    /// Cut proteins into windows: 10, 9,12 or 8..11, or whole [default for FASTA: the lengths of the queries]
    #[arg(long, value_name = "LENGTHS")]
    length: Option<Lengths>,
    #[command(flatten)]
    cells: Cells,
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
    notation: Option<Notation>,
    /// Whether no option said the kind.
    is_guessed: bool,
}

#[derive(Clone, Copy)]
enum Role<'a> {
    Data,
    /// Queries take the data's shape, and if that was a table, the columns of the same names.
    Queries {
        columns: &'a [String],
    },
}

impl<'a> Role<'a> {
    fn columns(self) -> &'a [String] {
        if let Self::Queries { columns } = self { columns } else { &[] }
    }
}

/// The reading of one command's inputs. An option must apply to at least one of them.
struct Reader<'a> {
    options: &'a Reading,
    /// What the options say of the data, and then what it was.
    shape: Shape,
    all_extensions_known: bool,
    met_text: bool,
    met_table: bool,
    /// Whether the data is sequences, to be cut into windows.
    met_proteins: bool,
    met_delimited: bool,
    whole: Option<Whole<'a>>,
}

impl Reading {
    /// The data and the queries, which come from a file or else from `arguments`. `measured` is the metric's kind.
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
        let kind = self.selection.kind(self.cells.kind(measured.or(self.length.as_ref().map(|_| Kind::Peptides)))?)?;
        let shape = Shape {
            kind: kind.unwrap_or(Kind::Text),
            width: None,
            notation: self.cells.notation,
            is_guessed: kind.is_none(),
        };
        let mut reader = Reader {
            options: self,
            shape,
            all_extensions_known,
            met_text: false,
            met_table: false,
            met_proteins: false,
            met_delimited: false,
            whole,
        };
        let mut data = reader.file(data, Role::Data)?;
        reader.shape.is_guessed = false;
        if let Items::Vectors(matrix) = &data.items {
            reader.shape.width = Some(matrix.width());
        }
        let is_renamed = whole.is_some_and(|whole| whole.data_column.is_some());
        let columns = if reader.met_table && !is_renamed { &data.origin.columns[..] } else { &[] };
        let queries = match queries {
            Some(path) => Some(reader.file(path, Role::Queries { columns })?),
            None if arguments.is_empty() => None,
            None => Some(self.arguments(arguments, &mut reader.shape)?),
        };
        reader.check_options()?;
        if reader.shape.kind == Kind::Peptides && (reader.met_proteins || self.length.is_some()) {
            let asked = queries.as_ref().map(|queries| &queries.items);
            data = self.length.clone().unwrap_or_else(|| Lengths::to_suit(asked)).cut(data, self.skipping.0)?;
        }
        Ok((data, queries))
    }

    fn arguments(&self, arguments: &[String], shape: &mut Shape) -> Result<Input> {
        let is_file = |path: &Path| Format::of_name(path).is_some() && path.is_file();
        if let Some(file) = arguments.iter().find(|argument| is_file(argument.as_ref())) {
            note(format!("{} is taken as a query; --queries reads a file of them", quoted(file)));
        }
        list::read(arguments.into(), shape, &self.cells, Origin::new("the command line", Numbering::new("query", 1)))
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
        self.parse_source(source::open(path)?, path, name, role)
    }

    fn parse_source(&mut self, mut source: source::Source, path: &Path, name: &str, role: Role) -> Result<Input> {
        let named = Format::of_name(path);
        let stated = self.options.input_format.filter(|_| named.is_none() || self.all_extensions_known);
        let head = source.fill_buf()?;
        let may_be_fasta = self.shape.kind == Kind::Peptides || (self.shape.is_guessed && named.is_none());
        let start = head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(head).trim_ascii_start();
        let as_fasta = (may_be_fasta && start.starts_with(b">")).then_some(Format::Fasta);
        let format = stated.or(Format::of_head(head)?).or(as_fasta).or(named).unwrap_or(Format::Lines);
        self.settle_kind(format)?;
        if matches!(format, Format::Npy | Format::Fvecs) {
            let items = match (format, self.shape.kind) {
                (Format::Npy, Kind::Bits) => Items::Bits(npy::codes(source, &mut self.shape, role)?),
                (Format::Npy, _) => Items::Vectors(npy::read(source, self.shape.width)?),
                _ => Items::Vectors(fvecs::read(source, self.shape.width)?),
            };
            return Ok(Input { items, origin: Origin::new(name, Numbering::new("row", 0)) });
        }

        if format == Format::Parquet {
            return self.select(parquet::read(source)?, name, role);
        }

        let Reading { encoding, cells, dialect, skipping: Skipping(skip_invalid), .. } = self.options;
        let (selection, further) = (self.selection(role), self.whole.map_or(&[][..], |whole| whole.names));
        let (text, mut names) = (source::text(source, encoding.unwrap_or(UTF_8))?, selection.names());
        names.extend(further);
        names.extend(role.columns().iter().map(String::as_str));
        self.met_text = true;
        if format == Format::Fps {
            self.shape.notation.get_or_insert(Notation::Hex);
            return fps::read(&text, name, cells.bits);
        }
        if format == Format::Fasta {
            self.met_proteins |= matches!(role, Role::Data);
            return proteins::fasta(&text, name);
        }
        let may_be_json = format == Format::Lines && stated.is_none() && !names.is_empty();
        if format == Format::Jsonl || (may_be_json && jsonl::recognizes(&text)) {
            let table = jsonl::read(&text, *skip_invalid)?;
            drop(text);
            return self.select(table, name, role);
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
            return self.select(table, name, role);
        }
        let rows = Strings::from(lines::split(&text));
        drop(text);
        list::read(rows, &mut self.shape, cells, Origin::new(name, Numbering::new("line", 1)))
    }

    fn selection(&self, role: Role) -> Selection {
        let renamed = self.whole.and_then(|whole| whole.data_column).filter(|_| matches!(role, Role::Data));
        renamed.map_or_else(|| self.options.selection.clone(), |name| self.options.selection.with_column(name))
    }

    fn select(&mut self, table: Table, name: &str, role: Role) -> Result<Input> {
        self.met_table = true;
        let selection = self.selection(role);
        if let Some(kind) = selection.kind_of_lists(&table).filter(|_| self.shape.is_guessed) {
            self.shape.kind = kind;
        }
        let mut input = selection.read(&table, name, role, &mut self.shape, &self.options.cells)?;
        (input.origin.table, input.origin.decimal) = (self.whole.map(|_| table), selection.decimal);
        Ok(input)
    }

    /// Takes the kind from a format that holds only some, or checks it.
    fn settle_kind(&mut self, format: Format) -> Result<()> {
        let held: &[Kind] = match format {
            Format::Npy => &[Kind::Vectors, Kind::Bits],
            Format::Fvecs => &[Kind::Vectors],
            Format::Fps => &[Kind::Bits],
            Format::Fasta => &[Kind::Peptides, Kind::Text],
            _ => return Ok(()),
        };
        if std::mem::take(&mut self.shape.is_guessed) {
            self.shape.kind = held[0];
        }
        if !held.contains(&self.shape.kind) {
            return Err(usage(format!("it holds {}, not {}", held[0].name(), self.shape.kind.name())));
        }
        Ok(())
    }

    fn check_options(&self) -> Result<()> {
        let (Reading { encoding, length, cells, selection, dialect, .. }, kind) = (self.options, self.shape.kind);
        let has_numbers =
            matches!(kind, Kind::Vectors | Kind::Places) || self.whole.is_some_and(|whole| !whole.names.is_empty());
        let unused = [
            (self.options.table_option().filter(|_| !self.met_table), "tables"),
            (dialect.given().filter(|_| !self.met_delimited), "CSV and TSV"),
            (encoding.and(Some("--encoding")).filter(|_| !self.met_text), "text files"),
            (length.as_ref().and(Some("--length")).filter(|_| kind != Kind::Peptides), "proteins"),
            (selection.decimal.and(Some("--decimal")).filter(|_| !has_numbers), "numbers"),
        ];
        match unused.into_iter().find_map(|(option, inputs)| Some((option?, inputs))).or(cells.unused(self.shape)) {
            Some((option, inputs)) => Err(usage(format!("{option} applies only to {inputs}"))),
            None => Ok(()),
        }
    }
}
