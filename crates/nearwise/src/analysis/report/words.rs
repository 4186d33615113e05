//! Numbers as people read them.

/// A number to so many significant digits, or to its units if it has more, with commas between thousands.
pub fn figure(value: f64, digits: usize) -> String {
    let scientific = format!("{:.*e}", digits.max(1) - 1, value + 0.0);
    match value.abs() {
        size if !size.is_finite() => scientific,
        size if size != 0.0 && !(1e-4..1e15).contains(&size) => format!("{:e}", rounded(&scientific)),
        size if size < 10_f64.powi(digits as i32).min(1000.0)
            || (size < 10_f64.powi(digits as i32) && size.fract() != 0.0) =>
        {
            rounded(&scientific).to_string()
        }
        size => {
            let plain = format!("{size:.0}");
            let groups = plain.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
            format!("{}{}", if value < 0.0 { "-" } else { "" }, Vec::from_iter(groups).join(","))
        }
    }
}

fn rounded(scientific: &str) -> f64 {
    scientific.parse().expect("a printed number reads back")
}

/// An estimate, to two digits.
pub fn roughly(value: f64) -> String {
    figure(rounded(&format!("{value:.1e}")), 2)
}

pub fn count(count: usize) -> String {
    figure(count as f64, 3)
}

pub fn percent(share: f64) -> String {
    figure(100.0 * share, 2) + "%"
}

pub fn seconds(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let (unit, name) = units.into_iter().find(|unit| seconds >= unit.0).unwrap_or((1e-9, "ns"));
    format!("{} {name}", figure(seconds / unit, 2))
}

#[test]
fn figures_keep_their_digits() {
    let shown =
        [0.0, -0.0, 0.12345, 12.345, 999.7, 1234.5, -1234567.0, 3.14159e-7, 2e20, f64::INFINITY].map(|v| figure(v, 3));
    assert_eq!(shown, ["0", "0", "0.123", "12.3", "1000", "1,234", "-1,234,567", "3.14e-7", "2e20", "inf"]);
    assert_eq!([roughly(12_345.0), percent(0.0001), seconds(0.00123)], ["12,000", "0.01%", "1.2 ms"]);
}
