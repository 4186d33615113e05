//! From some columns of a table to items.

use anyhow::{Result, bail};
use nearwise::Flaw;
use nearwise::any::{Items, Kind};

use super::{Header, Table, key};
use crate::readers::numbers::{Decimal, Numbers};
use crate::readers::{Cells, Input, Notation, Origin, Role, Shape, jsonl, list};
use crate::terminal::{note, quoted};
use crate::usage;

/// Which columns hold the items.
#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Tables")]
pub struct Selection {
    /// The column to compare; #3 is the third
    #[arg(long, value_name = "NAME", conflicts_with_all = ["columns", "lat", "lon"])]
    column: Option<String>,
    /// The columns that make a vector: x,y,z or first..last [default under a vector metric: all but --id]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', conflicts_with_all = ["lat", "lon"])]
    columns: Vec<String>,
    /// The column of latitudes, in degrees
    #[arg(long, value_name = "NAME", requires = "lon")]
    lat: Option<String>,
    /// The column of longitudes, in degrees
    #[arg(long, value_name = "NAME", requires = "lat")]
    lon: Option<String>,
    /// The column to print for each row
    #[arg(long, value_name = "NAME")]
    id: Option<String>,
    /// The decimal mark of the numbers [default: the one that they show]
    #[arg(long, value_name = "MARK")]
    pub decimal: Option<Decimal>,
}

impl Selection {
    /// An option that was given, if any was.
    pub fn given(&self) -> Option<&'static str> {
        let options = [
            ("--column", self.column.is_some()),
            ("--columns", !self.columns.is_empty()),
            ("--lat", self.lat.is_some()),
            ("--id", self.id.is_some()),
            ("--decimal", self.decimal.is_some()),
        ];
        options.into_iter().find(|option| option.1).map(|option| option.0)
    }

    pub fn with_column(&self, name: &str) -> Self {
        Self { column: Some(name.into()), ..self.clone() }
    }

    /// If the column to compare has a type, and that is lists: vectors for numbers, and sets for strings.
    pub fn kind_of_lists(&self, table: &Table) -> Option<Kind> {
        let only = || (table.header.0.len() == 1).then_some(0);
        let column = self.column.as_ref().map_or_else(only, |name| table.header.look_up(name).ok().flatten())?;
        let row = table
            .column(column)
            .position(|cell| !matches!(cell, "" | "[]"))
            .filter(|&row| table.is_json(row, column))?;
        match table.cell(row, column).strip_prefix('[')?.trim_start().bytes().next()? {
            b'-' | b'0'..=b'9' => Some(Kind::Vectors),
            b'"' => Some(Kind::Sets),
            _ => None,
        }
    }

    /// The names that a header should hold.
    pub fn names(&self) -> Vec<&str> {
        let single = [&self.column, &self.lat, &self.lon, &self.id].into_iter().flatten().map(String::as_str);
        single.chain(self.columns.iter().flat_map(|range| range.split(".."))).collect()
    }

    /// The kind of the items, as far as these options and the metric's kind settle it.
    pub fn kind(&self, measured: Option<Kind>) -> Result<Option<Kind>> {
        let (kind, option) = match measured {
            _ if self.lat.is_some() => (Kind::Places, "--lat and --lon give places"),
            Some(Kind::Bits) => return Ok(measured),
            _ if !self.columns.is_empty() => (Kind::Vectors, "--columns gives vectors"),
            Some(Kind::Places) => return Err(usage("places need a table, with its columns named by --lat and --lon")),
            _ => return Ok(measured),
        };
        if measured.is_some_and(|measured| measured != kind) {
            return Err(usage(format!("{option}, which this --metric does not measure")));
        }
        Ok(Some(kind))
    }

    pub fn read(&self, table: &Table, name: &str, role: Role, shape: &mut Shape, cells: &Cells) -> Result<Input> {
        let kind = shape.kind;
        let id = match (&self.id, role) {
            (None, _) => None,
            (Some(id), Role::Data) => Some(table.header.find(id)?),
            (Some(id), Role::Queries { .. }) => table.header.look_up(id)?.or_else(|| {
                note(format!("{name} has no column {}, so its rows have no id", quoted(id)));
                None
            }),
        };
        // The queries' columns may stand in another order than the data's.
        let like_data = role.columns().iter().map(|name| table.header.look_up(name).ok().flatten()).collect();
        let columns = match like_data {
            Some(columns) if !role.columns().is_empty() => columns,
            _ => self.columns(&table.header, name, kind, id)?,
        };
        let mut origin = Origin::new(name, table.numbering.clone());
        origin.columns = columns.iter().map(|&column| table.header.name(column)).collect();
        if let Some(last) = table.rows().checked_sub(1)
            && matches!(&*key(table.cell(last, 0)), "total" | "totals" | "grandtotal")
        {
            note(format!("{name}: {} looks like totals, but is read as any other row", origin.place(last)));
        }
        origin.note_damage(table);
        let is_list = |row: usize| {
            let may_be = kind == Kind::Vectors || (kind == Kind::Sets && table.is_json(row, columns[0]));
            may_be && table.cell(row, columns[0]).trim_start().starts_with('[')
        };
        let has_lists = columns.len() == 1 && first_filled(table, columns[0]).is_some_and(is_list);
        let items = match kind {
            Kind::Vectors if has_lists => {
                let mut numbers = list::vectors(|| table.column(columns[0]), shape.width);
                numbers.round_to_single(&[table.singles.contains(&columns[0])]);
                numbers.finish(kind)?
            }
            Kind::Sets if has_lists => Items::Sets(jsonl::token_sets(table.column(columns[0]))),
            _ if columns.len() > 1 || matches!(kind, Kind::Vectors | Kind::Places) => {
                shape.notation = shape.notation.or((kind == Kind::Bits).then_some(Notation::Binary));
                let decimal =
                    self.decimal.map_or_else(|| decimal(table, &columns, kind == Kind::Places, &origin), Ok)?;
                let mut numbers = Numbers::with_capacity(table.rows(), columns.len());
                for row in 0..table.rows() {
                    numbers.push(columns.iter().map(|&column| table.cell(row, column)), decimal);
                }
                numbers.round_to_single(&Vec::from_iter(columns.iter().map(|column| table.singles.contains(column))));
                numbers.finish(kind)?
            }
            _ => cells.read(table.column(columns[0]), shape, &origin)?,
        };
        if let Some(label) = id.or((columns.len() == 1 && !(has_lists && kind == Kind::Vectors)).then_some(columns[0]))
        {
            origin = origin.labelled(table.column(label).into());
        }
        Ok(Input { items, origin })
    }

    /// At least one column.
    fn columns(&self, header: &Header, name: &str, kind: Kind, id: Option<usize>) -> Result<Vec<usize>> {
        let mut columns = Vec::new();
        for single in [&self.column, &self.lat, &self.lon].into_iter().flatten() {
            columns.push(header.find(single)?);
        }
        for range in &self.columns {
            columns.extend(header.find_range(range)?);
        }
        let mut taken = vec![false; header.0.len()];
        if let Some(&twice) = columns.iter().find(|&&column| std::mem::replace(&mut taken[column], true)) {
            return Err(usage(format!("column {} is named twice", header.shown(twice))));
        }
        if !columns.is_empty() {
            return Ok(columns);
        }

        columns.extend(header.named().filter(|&column| Some(column) != id));
        match (&columns[..], kind) {
            (&[only], _) => note(format!(
                "{name}: using --column {} (if that is no header, see --header-line and --no-header)",
                header.shown(only)
            )),
            (&[first, .., last], Kind::Vectors) => {
                note(format!(
                    "{name}: using {} columns, {} to {}",
                    columns.len(),
                    header.shown(first),
                    header.shown(last)
                ));
            }
            _ => {
                let options = "--column, --columns, or --lat and --lon";
                return Err(usage(format!("say what to compare, with {options}; {}", header.listing())));
            }
        }
        Ok(columns)
    }
}

fn first_filled(table: &Table, column: usize) -> Option<usize> {
    table.column(column).position(|cell| !cell.trim().is_empty())
}

/// The mark of the first cell that is a number under only one. `1,234` and `1.234` are numbers under both.
pub fn decimal(table: &Table, columns: &[usize], are_angles: bool, origin: &Origin) -> Result<Decimal> {
    let mut doubtful = None;
    for row in 0..table.rows() {
        for (at, &column) in columns.iter().enumerate() {
            let cell = table.cell(row, column);
            let mut readings = Decimal::readings(cell);
            match (readings.next(), readings.next()) {
                (Some(only), None) => return Ok(only),
                (Some(_), Some(_)) => _ = doubtful.get_or_insert((row, at, cell)),
                _ => {}
            }
        }
    }
    let Some((row, column, cell)) = doubtful else { return Ok(Decimal::Point) };
    let shown = if cell.contains(',') { Decimal::Comma } else { Decimal::Point };
    let doubt = |advice: &str| {
        let cause = format!("{} may be a fraction or thousands; {advice}", quoted(cell.trim()));
        origin.describe(&Flaw { row, column: Some(column), cause }, 0)
    };
    match (shown, table.favours_decimal_comma) {
        // No angle runs to thousands.
        _ if are_angles => {}
        (Decimal::Point, false) => {}
        (Decimal::Comma, false) => bail!(doubt("give --decimal comma or --decimal point")),
        (_, true) => note(format!("{}: {}", origin.name, doubt("taking a fraction, unless --decimal says otherwise"))),
    }
    Ok(shown)
}
