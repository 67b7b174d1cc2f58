//! `json print FILE.npy` prints an array as JSON. `json parse FILE.npy` reads JSON from stdin, as
//! the type of that file, and writes it over the file.

use std::{env, fs, io};

use dtype::{Limits, Result, Rounding, json, npy};

fn main() -> Result<()> {
    let [_, command, path] = &env::args().collect::<Vec<_>>()[..] else {
        panic!("usage: json print|parse FILE")
    };
    let bytes = fs::read(path)?;
    let (field, value) = npy::decode_value(&bytes, &Limits::default())?;
    if command == "print" {
        return json::stream_value(field.ty(), &value, &mut io::stdout());
    }
    let (text, mut parsed) = (io::read_to_string(io::stdin())?, Vec::new());
    npy::encode_value(&field, &json::parse_value(field.ty(), &text, Rounding::Exact)?, &mut parsed)?;
    Ok(fs::write(path, parsed)?)
}
