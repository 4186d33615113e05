//! Cells as values that can be put in order.

use crate::readers::numbers::Decimal;

/// A coarse part, and a fine one that float64 would lose beside it.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Sortable(f64, f64);

impl Sortable {
    pub fn number(cell: &str, mark: Decimal) -> Option<Self> {
        if let Ok(integer) = cell.parse::<i128>() {
            let rounded = integer as f64;
            return Some(Self(rounded, (integer - rounded as i128) as f64));
        }
        mark.parse(cell).ok().filter(|number| !number.is_nan()).map(|number| Self(number, 0.0))
    }

    /// A date with the year first, perhaps with a time of day and its offset from UTC.
    pub fn instant(cell: &str) -> Option<Self> {
        let (date, time) = cell.split_once(['T', ' ']).unwrap_or((cell, ""));
        let mut parts = date.splitn(3, '-').map(|part| part.parse::<u16>().ok().map(i64::from));
        let (year, month, day) = (parts.next()??, parts.next()??, parts.next()??);
        (date.find('-') == Some(4) && month <= 12 && day <= 31).then_some(())?;
        // A year that begins in March has its leap day last.
        let (year, month) = (year - i64::from(month < 3), (month + 9) % 12);
        let days = 365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day;

        let time = time.trim_end_matches('Z').trim_end_matches("UTC");
        let (clock, zone) = time.split_at(time.find(['+', '-']).unwrap_or(time.len()));
        let (minutes, seconds) = on_the_clock(clock.trim())?;
        let (offset, _) = on_the_clock(zone.get(1..).unwrap_or_default().trim())?;
        let offset = if zone.starts_with('-') { -offset } else { offset };
        Some(Self((24 * 60 * days + minutes - offset) as f64, seconds))
    }
}

/// The minutes and the seconds of `9:05:30.5`, `09:05`, `0905`, `09` or nothing.
fn on_the_clock(clock: &str) -> Option<(i64, f64)> {
    let (hours, rest) = clock.split_once(':').or_else(|| clock.split_at_checked(2)).unwrap_or((clock, ""));
    let (minutes, seconds) = rest.split_once(':').unwrap_or((rest, "0"));
    let whole = |part: &str| if part.is_empty() { Some(0) } else { part.parse::<u8>().ok().map(i64::from) };
    let seconds = seconds.replace(',', ".").parse().ok().filter(|seconds| (0.0..61.0).contains(seconds))?;
    Some((60 * whole(hours)? + whole(minutes)?, seconds))
}

#[cfg(test)]
mod tests {
    use super::Sortable;

    #[test]
    fn instants_are_in_the_order_of_time() {
        let ascending = [
            "2023-12-31 23:59:59.999999998",
            "2023-12-31T23:59:59.999999999Z",
            "2024-01-01",
            "2024-01-01T09:00:00+05:30",
            "2024-01-01 9:00",
            "2024-01-01 10:00:00 UTC",
            "2024-01-01 08:00:00.000 -0300",
            "2024-03-01 00:30+01",
            "2024-02-29 23:45",
            "2024-3-1",
        ];
        let instants = ascending.map(|cell| Sortable::instant(cell).expect(cell));
        assert!(instants.is_sorted_by(|a, b| a < b), "{instants:?}");
        for cell in ["2024-01-01 9:00 PM", "01-02-2024", "2024-31-12", "2024", ""] {
            assert_eq!(Sortable::instant(cell), None, "{cell}");
        }
    }
}
