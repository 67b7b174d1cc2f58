"""Compiles what `dtype schema --rust` prints, and reads all rows with it. As a script: for each PATH."""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.dataset

from environments import ROOT
from programs import Program, build

COUNT_ROWS = """
fn count<T: dtype::UnischemaOwned + Send + 'static>(path: String) -> dtype::Result<usize> {
    dtype::Dataset::open(path)?.read::<T>()?.rows().try_fold(0, |count, row| row.map(|_| count + 1))
}
"""


def library() -> Path:
    """The build of `dtype` that the command links. Using it spares a second build of Arrow."""
    command = ["cargo", "build", "-p", "dtype-peers", "-p", "dtype-cli", "--bin", "dtype"]
    command.append("--message-format=json-render-diagnostics")
    lines = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    files = [Path(file) for line in lines for file in json.loads(line).get("filenames", [])]
    return next(file for file in files if file.match("libdtype-*.rlib"))


def rows_read(paths: list[Path]) -> list[int]:
    """How many rows of each dataset its own generated types read."""
    dtype, rlib = build("peers", "dtype"), library()
    with TemporaryDirectory() as scratch:
        folder, modules, calls = Path(scratch), "", ""
        for index, path in enumerate(paths):
            (folder / f"data{index}.rs").write_text(dtype("schema", path, "--rust").stdout)
            modules += f"pub mod data{index};\n"
            calls += f'println!("{{}}", count::<data{index}::Row>(paths.next().unwrap())?);\n'
        start = "fn main() -> dtype::Result<()> { let mut paths = std::env::args().skip(1);"
        (folder / "main.rs").write_text(f"{modules}{COUNT_ROWS}{start}\n{calls}Ok(()) }}")
        command = ["rustc", "--edition=2024", "-Dwarnings", f"--extern=dtype={rlib}", f"-L{rlib.parent}"]
        # The derive looks up in a manifest what the library is called.
        environment = {**os.environ, "CARGO_MANIFEST_DIR": str(ROOT / "dtype-cli")}
        subprocess.run([*command, "main.rs"], cwd=folder, env=environment, check=True)
        return [int(line) for line in Program(folder / "main")(*paths).stdout.split()]


if __name__ == "__main__":
    samples = [Path(arg) for arg in sys.argv[1:] if not Path(arg).name.startswith("refuse_")]
    found, expected = rows_read(samples), [pyarrow.dataset.dataset(path).count_rows() for path in samples]
    print(f"read {found} rows, of {expected}")
    sys.exit(found != expected)
