//! `dtype stats`

use std::io::Write;

use dtype::terminal::Escaped;
use dtype::{FieldStatistics, Result, Summary, Value};

use crate::input::Chosen;
use crate::table::write_table;
use crate::terminal::show_progress;

/// The table shows the most frequent labels of a field.
const MOST_LABELS: usize = 20;

/// Sum up each field: counts, extremes, means, sizes and labels
///
/// A fixed last axis of up to 64 is also summed up for each position. NaNs are counted and otherwise left out, and
/// the standard deviation is that of the population.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Print JSON, with all digits and all labels
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    chosen: Chosen,
}

pub(crate) fn run(args: &Args, out: &mut dyn Write) -> Result<()> {
    let (source, schema) = args.chosen.open()?;
    let statistics = source.statistics(&schema, show_progress())?;
    if args.json {
        return Ok(writeln!(out, "{}", statistics.to_json())?);
    }
    let mut lines =
        vec![["field", "count", "nulls", "NaNs", "min", "max", "mean", "std", "shape"].map(String::from)];
    statistics.fields().iter().for_each(|field| add_lines(field, &mut lines));
    write_table(&lines, out)
}

fn add_lines(field: &FieldStatistics, lines: &mut Vec<[String; 9]>) {
    let mut add = |cells: &[String]| {
        lines.push(std::array::from_fn(|index| {
            Escaped(cells.get(index).map_or("", String::as_str)).to_string()
        }))
    };
    let unless_zero = |count: u64| if count == 0 { String::new() } else { count.to_string() };
    let spelled = |value| match value {
        Value::Scalar(scalar) => scalar.to_string(),
        text => text.as_str().unwrap_or("").chars().take(24).collect(),
    };
    let [min, max] = field.extremes().map(|both| both.map(spelled)).unwrap_or_default();
    let [mean, std] = field.summary().map(|all| [all.mean, all.std].map(rounded)).unwrap_or_default();
    let size = |sizes: &Option<[usize; 2]>| {
        sizes.map_or(
            "?".into(),
            |[least, most]| if least == most { least.to_string() } else { format!("{least}..={most}") },
        )
    };
    let shape = if field.sizes.is_empty() {
        String::new()
    } else {
        format!("[{}]", Vec::from_iter(field.sizes.iter().map(size)).join(", "))
    };
    add(&[
        field.name.clone(),
        field.count.to_string(),
        unless_zero(field.nulls),
        unless_zero(field.nans()),
        min,
        max,
        mean,
        std,
        shape,
    ]);
    for (position, Summary { min, max, mean, std, .. }) in field.positions().into_iter().enumerate() {
        add(&[
            &[format!("  [{position}]")][..],
            &<[String; 3]>::default(),
            &[min, max, mean, std].map(rounded),
        ]
        .concat());
    }
    let mut labels = Vec::from_iter(&field.labels);
    labels.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let others = labels.split_off(labels.len().min(MOST_LABELS));
    labels.into_iter().for_each(|(name, count)| add(&[format!("  {name}"), count.to_string()]));
    if !others.is_empty() {
        add(&[
            format!("  … {} more", others.len()),
            others.iter().map(|(_, count)| count).sum::<u64>().to_string(),
        ]);
    }
}

/// Six significant digits.
fn rounded(value: f64) -> String {
    format!("{:?}", format!("{value:.5e}").parse::<f64>().unwrap_or(value))
}
