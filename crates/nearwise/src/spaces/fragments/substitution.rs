//! Substitution matrices, and the quasi-metric that bounds each.

use std::str::FromStr;

use super::residues::{ByCode, LETTERS, RESIDUES, places};
use crate::error::{Error, Result, by_name, names};

/// No score is farther from 0, so that costs fit 16 bits.
const MAX_SCORE: f64 = 10_000.0;

macro_rules! built_in {
    ($($name:literal)*) => { [$(($name, ($name, include_str!(concat!("matrices/", $name, ".txt"))))),*] };
}
const BUILT_IN: [(&str, (&str, &str)); 8] =
    built_in!("blosum45" "blosum50" "blosum62" "blosum80" "blosum90" "pam30" "pam70" "pam250");

/// The scores of residues against each other. Rows are the query's residues.
///
/// ```
/// use nearwise::Substitution;
///
/// assert!("blosum62".parse::<Substitution>()?.is_quasimetric());
/// assert!(!"pam250".parse::<Substitution>()?.is_quasimetric());
/// # Ok::<(), nearwise::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Substitution {
    pub(super) name: &'static str,
    pub(super) scores: [ByCode<i16>; RESIDUES],
}

impl Substitution {
    /// The names that [`str::parse`] takes.
    pub fn names() -> impl Iterator<Item = &'static str> {
        names(&BUILT_IN)
    }

    /// From a square of whole scores, row after row, whose rows and columns are the letters of `alphabet`.
    pub fn new(alphabet: &str, scores: &[f64]) -> Result<Self> {
        let rows = by_code(alphabet, scores)?;
        if rows.len() != alphabet.chars().count() {
            return Err(Error::Input(format!("{} rows of scores were given for the letters {alphabet}", rows.len())));
        }
        Ok(Self { name: "matrix", scores: places(alphabet)?.map(|place| rows[place]) })
    }

    /// From NCBI's format: a line of letters, then for each a line of its letter and its scores. `#` begins a comment.
    pub fn from_text(text: &str) -> Result<Self> {
        let mut lines = (1..).zip(text.lines().flat_map(|line| line.split('\r'))).filter_map(|(number, line)| {
            let cells = line.split('#').next()?.split(|c: char| c.is_whitespace() || ",;\"\u{feff}".contains(c));
            Some((number, Vec::from_iter(cells.filter(|cell| !cell.is_empty())))).filter(|line| !line.1.is_empty())
        });
        let is_header = |cells: &[&str]| cells.len() > 3 && cells.iter().all(|cell| cell.chars().count() == 1);
        let Some((_, header)) = lines.find(|line| is_header(&line.1)) else {
            return Err(Error::Input("no line names the columns by their residues, as in \"A R N D\"".into()));
        };
        let (mut letters, mut rows) = (String::new(), Vec::new());
        for (number, cells) in lines {
            let refuse = |cause: String| Error::Input(format!("line {number}: {cause}"));
            let is_labelled = cells[0].parse::<f64>().is_err() && cells[0].chars().count() == 1;
            let cells = cells.split_at(usize::from(is_labelled));
            if cells.1.len() != header.len() {
                return Err(refuse(format!("{} scores, where the header has {} letters", cells.1.len(), header.len())));
            }
            let scores =
                cells.1.iter().map(|cell| cell.parse().map_err(|_| refuse(format!("{cell:?} is not a score"))));
            let scores = scores.collect::<Result<Vec<f64>>>()?;
            letters
                .push_str(cells.0.first().or(header.get(rows.len())).ok_or_else(|| refuse("a row too many".into()))?);
            rows.extend(by_code(&header.concat(), &scores).map_err(|error| refuse(error.to_string()))?);
        }
        let places = places(&letters).map_err(|error| Error::Input(error.to_string()))?;
        Ok(Self { name: "matrix", scores: places.map(|place| rows[place]) })
    }

    /// Its name, which is "matrix" for one's own.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Whether its distances are never negative and obey the triangle inequality. Searches are exact either way.
    pub fn is_quasimetric(&self) -> bool {
        let closure = self.closure();
        (0..RESIDUES).all(|a| (0..RESIDUES).all(|b| closure[a][b] == self.cost(a, b)))
    }

    fn cost(&self, query: usize, item: usize) -> i16 {
        self.scores[query][query] - self.scores[query][item]
    }

    pub(super) fn has_negative_costs(&self) -> bool {
        (0..RESIDUES).any(|a| (0..RESIDUES).any(|b| self.cost(a, b) < 0))
    }

    /// The cheapest chain of substitutions between two residues, a negative cost taken as 0. It is a quasi-metric, and
    /// stays one with the other codes, which stand for a missing residue and are far from all.
    pub(super) fn closure(&self) -> ByCode<ByCode<i16>> {
        let pairs = || (0..RESIDUES).flat_map(|a| (0..RESIDUES).map(move |b| (a, b)));
        let mut closure = [[pairs().map(|(a, b)| self.cost(a, b)).max().unwrap_or(0); 32]; 32];
        closure[RESIDUES][RESIDUES] = 0;
        pairs().for_each(|(a, b)| closure[a][b] = self.cost(a, b).max(0));
        for via in 0..RESIDUES {
            pairs()
                .for_each(|(a, b)| closure[a][b] = closure[a][b].min(closure[a][via].saturating_add(closure[via][b])));
        }
        closure
    }
}

impl FromStr for Substitution {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let (name, text) = by_name("matrix", name, &BUILT_IN)?;
        Ok(Self { name, ..Self::from_text(text)? })
    }
}

/// Rows of scores whose columns are the letters of `alphabet`, by code.
pub fn by_code(alphabet: &str, scores: &[f64]) -> Result<Vec<ByCode<i16>>> {
    let (places, width) = (places(alphabet)?, alphabet.chars().count());
    if !scores.len().is_multiple_of(width) {
        return Err(Error::Input(format!("{} scores make no rows for {width} letters", scores.len())));
    }
    let convert = |given: &[f64]| {
        let mut row = [0; 32];
        for (code, score) in places.iter().map(|&place| given[place]).enumerate() {
            if score.fract() != 0.0 || score.abs() > MAX_SCORE {
                let letter = char::from(LETTERS[code]);
                let cause = format!("scores must be whole and within ±{MAX_SCORE}, so scale and round them");
                return Err(Error::Input(format!("{letter} scores {score}; {cause}")));
            }
            row[code] = score as i16;
        }
        Ok(row)
    };
    scores.chunks(width).map(convert).collect()
}
