//! Peptides, windows on proteins, and position-specific queries.

use nearwise::any::Items;
use nearwise::{Error, Peptides, Sequences};
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};

use super::strings;
use crate::answer::integers;
use crate::calls::raise;

/// From windows, a list or column of strings, or a list of position-specific queries.
pub fn peptides(given: &Bound<PyAny>) -> PyResult<Items> {
    if let Ok(windows) = given.cast::<Windows>() {
        return Ok(Items::Peptides(windows.get().0.clone()));
    }
    if let Ok(list) = given.cast::<PyList>()
        && list.iter().next().is_some_and(|first| first.is_instance_of::<Pssm>())
    {
        let all = list.iter().map(|query| Ok(query.cast::<Pssm>()?.get().0.clone()));
        return Ok(Items::Pssms(all.collect::<PyResult<Vec<_>>>()?.into()));
    }
    strings(given).map(Items::Text)
}

/// A position-specific query, as `nearwise.pssm` makes it.
#[pyclass(frozen, module = "nearwise._native")]
pub struct Pssm(nearwise::Pssm);

#[pymethods]
impl Pssm {
    #[new]
    fn new(scores: Vec<f64>, alphabet: &str) -> PyResult<Self> {
        nearwise::Pssm::new(alphabet, &scores).map(Self).map_err(raise)
    }
}

#[pyclass(frozen, module = "nearwise._native")]
pub struct Windows(pub Peptides);

#[pymethods]
impl Windows {
    /// From the text of a FASTA file, or a list or column of sequences.
    #[new]
    fn new(source: &Bound<PyAny>, lengths: Vec<usize>) -> PyResult<Self> {
        let sequences = if let Ok(text) = source.cast::<PyString>() {
            Sequences::from_fasta(text.to_str()?)
        } else {
            let strings = strings(source)?;
            let read = || Sequences::new((0..strings.len()).map(|row| strings.get(row)));
            strings.flaws().first().map_or_else(read, |flaw| Err(Error::Item(flaw.clone())))
        };
        source.py().detach(|| Peptides::windows(sequences?, lengths)).map(Self).map_err(raise)
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn followed_by(&self, later: &Self) -> PyResult<Self> {
        self.0.followed_by(&later.0).map(Self).map_err(raise)
    }

    fn lengths(&self) -> Vec<usize> {
        self.0.window_lengths().unwrap_or_default().into()
    }

    fn skipped(&self) -> usize {
        self.0.skipped()
    }

    fn ids(&self) -> Vec<&str> {
        self.0.sequence_ids().map_or_else(Vec::new, |ids| (0..ids.len()).map(|row| ids.get(row)).collect())
    }

    fn strings(&self, positions: PyReadonlyArray1<i64>) -> PyResult<Vec<String>> {
        Ok(self.checked(&positions)?.into_iter().map(|position| self.0.string(position)).collect())
    }

    fn locate<'py>(&self, positions: PyReadonlyArray1<'py, i64>) -> PyResult<[Bound<'py, PyArray1<i64>>; 2]> {
        let places = self.checked(&positions)?.into_iter().map(|position| self.0.locate(position));
        let (sequences, offsets) = places.map(|place| (place.sequence, place.offset)).unzip();
        Ok([sequences, offsets].map(|column| integers(positions.py(), column)))
    }
}

impl Windows {
    fn checked(&self, positions: &PyReadonlyArray1<i64>) -> PyResult<Vec<usize>> {
        let check = |&position: &i64| {
            let known = usize::try_from(position).ok().filter(|&position| position < self.0.len());
            known.ok_or_else(|| {
                PyIndexError::new_err(format!("no position {position} among {} fragments", self.0.len()))
            })
        };
        positions.as_array().iter().map(check).collect()
    }
}
