//! `nearwise compare`.

use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use nearwise::Method;
use nearwise::analysis::{Lineup, Standing};

use super::studying::Studying;
use crate::terminal::note;
use crate::writers::{Cell, Writing};

const COLUMNS: [&str; 15] = [
    "method",
    "options",
    "items",
    "build_seconds",
    "build_evaluations",
    "bytes",
    "evaluations",
    "query_microseconds",
    "speedup",
    "exact",
    "exponent",
    "model_exponent",
    "pages",
    "pages_per_evaluation",
    "fill",
];

/// Race the methods on a file, and check each against the scan
///
/// Queries that are drawn from the items are held out of the index. Evaluations and times are for one query.
#[derive(clap::Args)]
pub struct Compare {
    /// The methods, with commas between [default: all that suit the data, or take the swept options]
    #[arg(long, alias = "method", value_name = "LIST", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(Method::names()))]
    methods: Vec<String>,
    /// Try these values of an option, as in arity=2,4,8; several sweeps give every combination. page_size puts a tree on disk
    #[arg(long, value_name = "OPTION=LIST", value_parser = sweep)]
    sweep: Vec<(String, Vec<String>)>,
    /// Run on random samples of these sizes, and fit the exponent of n beside the model's
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    sizes: Vec<usize>,
    /// The queries to ask [default: 200, and of the items at most a tenth]
    #[arg(long, value_name = "N")]
    sample: Option<usize>,
    #[command(flatten)]
    studying: Studying,
    #[command(flatten)]
    writing: Writing,
}

fn sweep(text: &str) -> Result<(String, Vec<String>), &'static str> {
    let (name, values) = text.split_once('=').ok_or("expected an option and its values, such as arity=2,4,8")?;
    Ok((name.replace('-', "_"), values.split(',').map(String::from).collect()))
}

impl Compare {
    pub fn run(self) -> Result<()> {
        let destination = self.writing.destination(&self.studying.inputs())?;
        let methods = self.methods.iter().map(|name| name.parse()).collect::<Result<_, _>>()?;
        let lineup = Lineup { methods, sweeps: self.sweep, sizes: self.sizes, queries: self.sample };
        let (standings, _) =
            self.studying.run("racing", |index, queries, study| index.compare(queries, &study, &lineup))?;

        let most = standings.iter().map(|standing| standing.items).max().unwrap_or(0);
        if lineup.sizes.iter().any(|&size| size > most) {
            note(format!("only {most} items are there to index, so larger sizes are cut to that"));
        }
        let is_shown = |&column: &usize| match COLUMNS[column] {
            "exponent" | "model_exponent" => lineup.sizes.len() > 1,
            "pages" | "pages_per_evaluation" | "fill" => standings.iter().any(|standing| standing.pages.is_some()),
            _ => true,
        };
        let columns = Vec::from_iter((0..COLUMNS.len()).filter(is_shown));
        let mut writer = destination.begin(&Vec::from_iter(columns.iter().map(|&column| COLUMNS[column])));
        for cells in standings.iter().map(cells) {
            writer.row(&Vec::from_iter(columns.iter().map(|&column| cells[column])))?;
        }
        writer.finish()?;
        let wrong = Vec::from_iter(standings.iter().filter(|standing| !standing.exact).map(|standing| standing.method));
        ensure!(wrong.is_empty(), "these did not give the scan's answer: {}", wrong.join(", "));
        Ok(())
    }
}

fn cells(standing: &Standing) -> [Cell<'_>; COLUMNS.len()] {
    let measured = |value: f64| Cell::Real(format!("{value:.2e}").parse().expect("a printed number reads back"));
    let rounded = |value: f64, scale: f64| Cell::Real((value * scale).round() / scale + 0.0);
    let exponent = |value: Option<f64>| value.map_or(Cell::Text(""), |value| rounded(value, 1000.0));
    [
        Cell::Text(standing.method),
        Cell::Text(&standing.options),
        Cell::Integer(standing.items),
        measured(standing.build_seconds),
        Cell::Integer(standing.build_evaluations as usize),
        Cell::Integer(standing.bytes),
        rounded(standing.evaluations, 10.0),
        measured(standing.query_seconds * 1e6),
        measured(standing.speedup),
        Cell::Text(if standing.exact { "yes" } else { "no" }),
        exponent(standing.exponent),
        exponent(standing.model_exponent),
        standing.pages.map_or(Cell::NULL, |pages| rounded(pages.reads, 10.0)),
        standing.pages.map_or(Cell::NULL, |pages| measured(pages.reads_per_evaluation)),
        standing.pages.map_or(Cell::NULL, |pages| rounded(pages.fill, 100.0)),
    ]
}
