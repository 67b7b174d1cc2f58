//! Table formats with a transaction log, such as Delta Lake. Their folders keep files whose rows were deleted,
//! overwritten or written twice, and only the log tells which.

use std::iter;
use std::path::Path;
use std::sync::Arc;

use dtype_core::{Error, Result, err};

use crate::exec;
use crate::store::Store;

const ICEBERG_LOG: &str = "metadata";

/// The folder of each format's log.
const LOGS: [(&str, &str); 4] = [
    ("_delta_log", "a Delta Lake table"),
    (".hoodie", "a Hudi table"),
    ("_spark_metadata", "the output of Spark streaming"),
    (ICEBERG_LOG, "an Iceberg table"),
];

fn is_iceberg_file(name: &str) -> bool {
    let is_numbered = name.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit());
    is_numbered && name.ends_with(".metadata.json")
        || name.ends_with(".avro") && (name.starts_with("snap-") || name.contains("-m"))
}

/// If `path` is a log folder or an Iceberg metadata file: the table's folder, and a description for messages.
pub(crate) fn table_of(path: &Path) -> Option<(&Path, &'static str)> {
    let log = if is_iceberg_file(path.file_name()?.to_str()?) { path.parent()? } else { path };
    let (name, what) = LOGS.iter().find(|(name, _)| log.ends_with(name))?;
    (*name != ICEBERG_LOG || log != path).then_some((log.parent()?, what))
}

pub(crate) fn refusal(what: &str, table: String) -> Error {
    err!(Unsupported, "this is {what}, whose files may hold deleted or doubled rows; export it as Parquet, or add `**/*.parquet` to the path to read them all").in_file(table)
}

/// Refuses a location inside a table with a log, such as one of its partitions.
pub(crate) fn check_no_log_above(store: &Arc<dyn Store>) -> Result<()> {
    let above = iter::successors(store.parent(), |folder| folder.parent());
    let places = Vec::from_iter(above.flat_map(|folder| LOGS.map(|log| (folder.clone(), log))));
    let check = |(folder, (log, what)): &(Arc<dyn Store>, (&str, &str))| {
        let is_log =
            folder.some_names_in(log).iter().any(|name| *log != ICEBERG_LOG || is_iceberg_file(name));
        if is_log { Err(refusal(what, folder.describe(""))) } else { Ok(()) }
    };
    exec::map(store.profile().lookups, &places, check).map(drop)
}
