//! Places on the Earth, kept as unit vectors.

use std::ops::Range;

use super::matrix::{Matrix, shown};
use crate::error::{Error, Flaw, Result};
use crate::store::reserved;

/// The mean radius of the Earth, in kilometres.
pub(super) const EARTH_RADIUS: f64 = 6371.0088;

/// A place, in degrees. Its fields are named, as bare pairs get swapped.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Place {
    /// From -90 to 90.
    pub lat: f64,
    /// From -360 to 360.
    pub lon: f64,
}

/// A list of places, some of which may be flawed. In a flaw, column 0 is the latitude and column 1 the longitude.
///
/// ```
/// use nearwise::{Index, Place, Places, Vectors, kilometres};
///
/// let towns = Index::build(Vectors::haversine(Places::new(&[48.857, 50.847], &[2.352, 4.357])?)?)?;
/// assert_eq!(towns.within(Place { lat: 50.629, lon: 3.057 }, kilometres("100mi")?)?.positions(), [1]);
/// # Ok::<(), nearwise::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Places(pub(super) Matrix);

impl Places {
    /// From two columns of degrees.
    pub fn new(lat: &[f64], lon: &[f64]) -> Result<Self> {
        if lat.len() != lon.len() {
            return Err(Error::Input(format!("{} latitudes were given with {} longitudes", lat.len(), lon.len())));
        }
        Ok(lat.iter().zip(lon).map(|(&lat, &lon)| Place { lat, lon }).into())
    }

    /// Marks rows as flawed, for instance as [missing](Flaw::MISSING).
    pub fn with_flaws(self, flaws: Vec<Flaw>) -> Self {
        Self(self.0.with_flaws(flaws))
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn slice(&self, rows: Range<usize>) -> Self {
        Self(self.0.slice(rows))
    }
}

impl<I: IntoIterator<Item: std::borrow::Borrow<Place>>> From<I> for Places {
    fn from(places: I) -> Self {
        let places = places.into_iter();
        let (mut values, mut flaws) = (reserved(3 * places.size_hint().0), Vec::new());
        for (row, place) in places.enumerate() {
            let Place { lat, lon } = *std::borrow::Borrow::borrow(&place);
            if lat.abs() <= 90.0 && lon.abs() <= 360.0 {
                let ((up, ring), (east, front)) = (sine_and_cosine(lat), sine_and_cosine(lon));
                values.extend([ring * front + 0.0, ring * east + 0.0, up]);
            } else {
                values.extend([1.0, 0.0, 0.0]);
                flaws.push(flaw(row, lat, lon));
            }
        }
        Self(Matrix::checked(values, 3).with_flaws(flaws))
    }
}

fn flaw(row: usize, lat: f64, lon: f64) -> Flaw {
    let (column, cause) = if lat.abs() <= 90.0 {
        (1, format!("a longitude must be from -360 to 360, not {}", shown(lon)))
    } else {
        let hint = if lat.abs() <= 360.0 && lon.abs() <= 90.0 { "; are latitude and longitude swapped?" } else { "" };
        (0, format!("a latitude must be from -90 to 90, not {}{hint}", shown(lat)))
    };
    Flaw { row, column: Some(column), cause }
}

/// Quarter turns are taken off in degrees, which is exact, so all names of one place give one vector.
#[inline]
fn sine_and_cosine(degrees: f64) -> (f64, f64) {
    let quarters = (degrees / 90.0 + 8.5) as i32 - 8;
    let (sine, cosine) = libm::sincos((degrees - 90.0 * f64::from(quarters)).to_radians());
    [(sine, cosine), (cosine, -sine), (-sine, -cosine), (-cosine, sine)][quarters as usize % 4]
}

/// A length such as `25km`, `500 m` or `3mi`, in kilometres. A bare number is kilometres.
///
/// ```
/// assert_eq!(nearwise::kilometres("500m")?, 0.5);
/// # Ok::<(), nearwise::Error>(())
/// ```
pub fn kilometres(length: &str) -> Result<f64> {
    const METRES: [(&str, f64); 6] =
        [("km", 1000.0), ("m", 1.0), ("mi", 1609.344), ("nmi", 1852.0), ("ft", 0.3048), ("", 1000.0)];
    let lower = length.trim().to_lowercase();
    let read = |&(unit, metres): &(&str, f64)| {
        let number: f64 = lower.strip_suffix(unit)?.trim_end().parse().ok()?;
        Some(if metres == 1000.0 { number } else { number * metres / 1000.0 })
    };
    let refusal = || Error::Usage(format!("{length:?} is no length; give a number with km, m, mi, nmi or ft"));
    METRES.iter().find_map(read).ok_or_else(refusal)
}
