//! Times one job of `bench/interfaces.py` through the Rust library, and prints its seconds and its number of hits.
//!
//! Arguments: the metric, the bytes of a row or 0 for lines, the files of the items and the queries, the threads, the
//! job and its size.

use std::error::Error;
use std::time::Instant;

use nearwise::any::{AnyIndex, Items, Kind, Metric};
use nearwise::{Builder, Codes, Matrix, Request, TokenSets};

fn items(metric: &Metric, width: usize, bytes: &[u8]) -> Result<Items, Box<dyn Error>> {
    Ok(match metric.kind() {
        Kind::Vectors => {
            let values = bytes.as_chunks().0.iter().map(|&value| f32::from_le_bytes(value));
            Items::Vectors(Matrix::new(values.collect(), width / size_of::<f32>())?)
        }
        Kind::Bits => Items::Bits(Codes::from_bytes(bytes, width)?),
        Kind::Sets => Items::Sets(TokenSets::from(str::from_utf8(bytes)?.lines().map(|line| line.split(' ')))),
        _ => Items::Text(str::from_utf8(bytes)?.lines().into()),
    })
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [metric, width, data, queries, threads, job, size] = &arguments[..] else { return Err("see main.rs".into()) };
    let (metric, width, size) = (metric.parse::<Metric>()?, width.parse()?, size.parse::<f64>()?);
    let (data, queries) = (std::fs::read(data)?, std::fs::read(queries)?);

    let began = Instant::now();
    let index = AnyIndex::build(items(&metric, width, &data)?, &metric, &Builder::new().threads(threads.parse()?))?;
    let request = if job == "knn" { Request::knn(size as usize) } else { Request::within(size) };
    let hits = index.search(items(&metric, width, &queries)?.into(), &request)?.positions.len();
    println!("{} {hits}", began.elapsed().as_secs_f64());
    Ok(())
}
