//! From Python's requests to the library's.

use std::sync::Arc;

use nearwise::{Blocks, Invalid, Request, Threshold};
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt};

use crate::calls::raise;

/// `nearwise._requests.Request`, whose fields are read in order as that is faster than by name.
#[derive(FromPyObject)]
pub struct Ask<'py>(
    Option<usize>,
    Option<PyReadonlyArray1<'py, u8>>,
    bool,
    Option<usize>,
    Option<(f64, f64, Option<u64>)>,
    Option<Bound<'py, PyAny>>,
    u8,
    bool,
    Option<PyReadonlyArray1<'py, i64>>,
    Option<String>,
);

/// What an index adds to each of its requests.
#[derive(Clone)]
pub struct Settings {
    pub invalid: Invalid,
    pub blocks: Option<Arc<Blocks<u32>>>,
}

impl Settings {
    pub fn new(skip_invalid: bool, blocks: Option<PyReadonlyArray1<i64>>) -> Self {
        let invalid = if skip_invalid { Invalid::Skip } else { Invalid::Refuse };
        Self { invalid, blocks: blocks.map(|keys| Blocks::new(block_keys(&keys)).into()) }
    }
}

impl<'py> Ask<'py> {
    /// A bare number asks for so many nearest.
    pub fn or_nearest(given: &Bound<'py, PyAny>) -> PyResult<Self> {
        let Ok(k) = given.cast_exact::<PyInt>() else { return given.extract() };
        Ok(Self(Some(k.extract()?), None, false, None, None, None, 0, false, None, None))
    }

    /// Copied, as another thread may write to the array once the interpreter is released.
    pub fn mask(&self) -> Option<Vec<bool>> {
        self.1.as_ref().map(mask)
    }

    pub fn request<'a>(&self, mask: &'a Option<Vec<bool>>, settings: &Settings) -> PyResult<Request<'a>> {
        let Self(limit, _, include_self, max_result_bytes, approximation, threshold, measure, strict, keys, symmetric) =
            self;
        let mut request = match threshold.as_ref().map(self::threshold).transpose()? {
            Some(threshold) if *measure == 1 => Request::min_similarity(threshold),
            Some(threshold) if *measure == 2 => Request::min_score(threshold),
            Some(threshold) => Request::within(threshold),
            None => Request::default(),
        };
        request = limit.iter().copied().fold(request, Request::limit);
        request = max_result_bytes.iter().copied().fold(request, Request::max_result_bytes);
        if let Some((eps, delta, budget)) = *approximation {
            request = budget.into_iter().fold(request.eps(eps).delta(delta), Request::budget);
        }
        if let Some(blocks) = &settings.blocks {
            request = match keys {
                Some(keys) => request.query_blocks(blocks, block_keys(keys)),
                None => request.blocks(blocks),
            };
        }
        if let Some(symmetric) = symmetric {
            request = request.symmetric(symmetric.parse().map_err(raise)?);
        }
        request = mask.as_deref().into_iter().fold(request, Request::only);
        Ok(request.strict(*strict).include_self(*include_self).invalid(settings.invalid))
    }
}

pub fn mask(bytes: &PyReadonlyArray1<u8>) -> Vec<bool> {
    bytes.as_array().map(|&byte| byte != 0).into_raw_vec_and_offset().0
}

/// A negative number is a missing key.
pub fn block_keys(numbers: &PyReadonlyArray1<i64>) -> Vec<Option<u32>> {
    numbers.as_array().iter().map(|&number| number.try_into().ok()).collect()
}

fn threshold(given: &Bound<PyAny>) -> PyResult<Threshold<'static>> {
    Ok(match given.cast::<PyFloat>() {
        Ok(value) => value.value().into(),
        Err(_) => given.extract::<PyReadonlyArray1<f64>>()?.as_array().to_vec().into(),
    })
}
