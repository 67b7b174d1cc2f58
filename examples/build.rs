//! Makes a documented module of each page of the manual, so that its Rust snippets are doctests.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    // Links to the pages, so that `cargo package` takes them along.
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("manual");
    println!("cargo::rerun-if-changed=manual");
    let mut pages = vec![root.join("README.md")];
    for entry in fs::read_dir(root.join("docs"))? {
        pages.extend(Some(entry?.path()).filter(|path| path.extension().is_some_and(|end| end == "md")));
    }
    let module = |page: &PathBuf| {
        let stem = page.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
        let name = stem.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        format!("#[doc = include_str!({page:?})]\nmod page_{name} {{}}\n")
    };
    let modules: String = pages.iter().map(module).collect();
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("pages.rs"), modules)?)
}
