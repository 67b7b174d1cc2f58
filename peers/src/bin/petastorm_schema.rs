//! `read PICKLE` prints the fields of Petastorm's schema; `write JSON` prints the pickle of ours.

use dtype_dataset::petastorm::{read_schema, storable_schema, write_schema};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, command, path] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("expected a command and a path".into());
    };
    let bytes = std::fs::read(path)?;
    if command == "write" {
        print!("{}", write_schema(&storable_schema(&serde_json::from_slice(&bytes)?)?));
        return Ok(());
    }
    let read = read_schema(&bytes)?;
    read.schema.fields().iter().for_each(|field| println!("{field}"));
    read.unsupported.iter().for_each(|(name, reason)| println!("{name} is left out: {reason}"));
    Ok(())
}
