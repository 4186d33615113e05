//! Parquet. Values are spelled as in JSON, binary ones in hex and times as in ISO 8601.

use std::fmt::Write;
use std::io::Read;
use std::panic;

use anyhow::{Context, Result, anyhow, ensure};
use parquet::basic::{Compression, LogicalType, TimeUnit, TimestampType, Type as Physical};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;

use super::origin::Numbering;
use super::source::Source;
use super::table::{Header, Table};

const DAMAGED: &str = "not a Parquet file that can be read";

pub fn read(mut source: Source) -> Result<Table> {
    let mut bytes = Vec::new();
    source.read_to_end(&mut bytes)?;
    // The library panics on some damaged files and rare types.
    let report = panic::take_hook();
    panic::set_hook(Box::new(|_| {}));
    let outcome = panic::catch_unwind(|| table(bytes));
    panic::set_hook(report);
    outcome.unwrap_or_else(|_| Err(anyhow!("{DAMAGED}: it is damaged, or has a column of a rare type")))
}

fn table(bytes: Vec<u8>) -> Result<Table> {
    let file = SerializedFileReader::new(bytes::Bytes::from(bytes)).context(DAMAGED)?;
    let schema = file.metadata().file_metadata().schema_descr();
    let columns = schema.root_schema().get_fields();
    ensure!(!columns.is_empty(), "it has no columns");
    let mut chunks = file.metadata().row_groups().iter().flat_map(|group| group.columns());
    ensure!(
        !chunks.any(|chunk| matches!(chunk.compression(), Compression::BROTLI(_) | Compression::LZO)),
        "Brotli and LZO cannot be read; save it under Snappy, Zstandard, gzip or LZ4"
    );
    let header = Header(columns.iter().map(|column| column.name().into()).collect());
    let mut table = Table::new(header, Numbering::new("row", 0));
    let singles = (0..schema.num_columns()).filter(|&leaf| schema.column(leaf).physical_type() == Physical::FLOAT);
    table.singles = singles.map(|leaf| schema.get_column_root_idx(leaf)).collect();

    let mut cells = vec![(String::new(), false); columns.len()];
    for row in file.get_row_iter(None).context(DAMAGED)? {
        let row = row.with_context(|| format!("{DAMAGED}, near row {}", table.rows()))?;
        for (((_, field), column), (text, is_json)) in row.get_column_iter().zip(columns).zip(&mut cells) {
            text.clear();
            *is_json = match (field, column.get_basic_info().logical_type_ref()) {
                (Field::Null, _) => true,
                (
                    Field::Long(ticks) | Field::TimestampMillis(ticks) | Field::TimestampMicros(ticks),
                    Some(LogicalType::Timestamp(kind)),
                ) => spell_time(*ticks, kind, text),
                (Field::Long(ticks), Some(LogicalType::Time(kind))) => {
                    spell_time(*ticks, kind, text);
                    *text = text.split_once(' ').map_or("", |(_day, clock)| clock).into();
                    false
                }
                _ => spell(field, text),
            };
        }
        table.push(cells.iter().map(|(text, is_json)| (&**text, *is_json))).context("a row is over 4 GB")?;
    }
    Ok(table)
}

/// Says whether the text is JSON, rather than a string's content.
fn spell(field: &Field, out: &mut String) -> bool {
    let mut enclosed = |[open, close]: [char; 2], members: Vec<(Option<String>, &Field)>| {
        out.push(open);
        for (at, (key, value)) in members.into_iter().enumerate() {
            out.extend((at > 0).then_some(','));
            out.extend(key.map(|key| format!("{}:", serde_json::Value::String(key))));
            let start = out.len();
            if !spell(value, out) {
                let string = serde_json::Value::String(out.split_off(start));
                out.push_str(&string.to_string());
            }
        }
        out.push(close);
    };
    let name = |key: &Field| {
        let mut name = String::new();
        spell(key, &mut name);
        Some(name)
    };
    match field {
        Field::Group(row) => {
            enclosed(['{', '}'], row.get_column_iter().map(|(key, value)| (Some(key.clone()), value)).collect())
        }
        Field::MapInternal(map) => {
            enclosed(['{', '}'], map.entries().iter().map(|(key, value)| (name(key), value)).collect())
        }
        Field::ListInternal(list) => enclosed(['[', ']'], list.elements().iter().map(|value| (None, value)).collect()),
        Field::Str(text) => out.push_str(text),
        Field::Bytes(bytes) => bytes.data().iter().for_each(|byte| _ = write!(out, "{byte:02x}")),
        Field::Float(value) => out.push_str(ryu::Buffer::new().format(*value)),
        Field::Float16(value) => out.push_str(ryu::Buffer::new().format(f64::from(*value))),
        Field::Double(value) => out.push_str(ryu::Buffer::new().format(*value)),
        Field::Decimal(_) => out.push_str(field.to_string().trim_end_matches('.')),
        _ => _ = write!(out, "{field}"),
    }
    match field {
        Field::Float(value) => value.is_finite(),
        Field::Float16(value) => value.is_finite(),
        Field::Double(value) => value.is_finite(),
        Field::Str(_) | Field::Bytes(_) | Field::Date(_) | Field::TimeMillis(_) | Field::TimeMicros(_) => false,
        Field::TimestampMillis(_) | Field::TimestampMicros(_) => false,
        _ => true,
    }
}

/// The library would show nanoseconds as a bare number, and a local time as UTC.
fn spell_time(ticks: i64, kind: &TimestampType, out: &mut String) -> bool {
    let digits = match kind.unit {
        TimeUnit::MILLIS => 3,
        TimeUnit::MICROS => 6,
        TimeUnit::NANOS => 9,
    };
    let (seconds, fraction) = (ticks.div_euclid(10i64.pow(digits)), ticks.rem_euclid(10i64.pow(digits)));
    out.extend(Field::TimestampMillis(seconds.saturating_mul(1000)).to_string().split('.').next());
    out.extend((fraction > 0).then(|| format!(".{fraction:0width$}", width = digits as usize)));
    out.extend(kind.is_adjusted_to_u_t_c.then_some("+00:00"));
    false
}
