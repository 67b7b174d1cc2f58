"""The build time that the derive adds, beside serde's, and the speed of its conversions."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from environments import ROOT
from harness import Bench, Result, best

# The crate knows dtype by another name, as a user's may.
MANIFEST = f"""
[package]
name = "derive-bench"
edition = "2024"

[workspace]

[dependencies]
tensors = {{ package = "dtype", path = '{ROOT / "dtype"}', default-features = false }}
serde = {{ version = "1", features = ["derive"] }}
serde_json = "1"
"""

TYPES = ["i64", "f32", "String", "Option<u32>", "Vec<f32>", "[f64; 3]", "bool", "Vec<[f32; 3]>"]

# Each library's derive, and a function that writes and reads a `T`, so that its code is generated.
LIBRARIES = {
    "nothing": ("", "fn used<T>(bytes: &[u8]) -> Vec<u8> { bytes[size_of::<T>()..].to_vec() }"),
    "dtype": (
        "#[derive(tensors::Unischema)]",
        """fn used<T: tensors::UnischemaOwned>(bytes: &[u8]) -> Vec<u8> {
            let mut out = Vec::new();
            tensors::encode(&tensors::decode::<T>(bytes).unwrap(), &mut out).unwrap();
            out
        }""",
    ),
    "serde": (
        "#[derive(serde::Serialize, serde::Deserialize)]",
        """fn used<T: serde::Serialize + serde::de::DeserializeOwned>(bytes: &[u8]) -> Vec<u8> {
            serde_json::to_vec(&serde_json::from_slice::<T>(bytes).unwrap()).unwrap()
        }""",
    ),
}


def struct(name: str, count: int, library: str) -> str:
    fields = []
    for index in range(count):
        rust_type = TYPES[index % len(TYPES)]
        has_shape = library == "dtype" and rust_type == "Vec<f32>"
        fields.append(f"{'#[unischema(shape = [n])] ' * has_shape}pub f{index}: {rust_type}")
    return f"pub struct {name} {{ {', '.join(fields)} }}"


def declarations(kind: str, library: str) -> tuple[list[str], list[str]]:
    """The types of a case, and the names of those that are rows."""
    if kind == "50 structs of 10 fields":
        names = [f"Row{index}" for index in range(50)]
        return [struct(name, 10, library) for name in names], names
    if kind == "a struct of 500 fields":
        return [struct("Row", 500, library)], ["Row"]
    variants = ", ".join(f"V{index}" for index in range(2000))
    return [f"pub enum Class {{ {variants} }}", "pub struct Row { pub class: Class }"], ["Row"]


def build_time(crate: Path, command: str, kind: str, library: str) -> float:
    derive, used = LIBRARIES[library]
    types, rows = declarations(kind, library)
    calls = ", ".join(f"used::<{row}>(bytes)" for row in rows)
    source = [*(f"{derive} {item}" for item in types), used]
    source.append(f"pub fn all(bytes: &[u8]) -> Vec<Vec<u8>> {{ vec![{calls}] }}")
    # The dependencies are kept between runs, and the crate itself is built from nothing each time.
    env = {**os.environ, "CARGO_TARGET_DIR": str(ROOT / "target" / "derive-bench"), "CARGO_INCREMENTAL": "0"}
    return best(
        lambda: subprocess.run(["cargo", *command.split(), "--quiet"], cwd=crate, env=env, check=True),
        setup=lambda: (crate / "src" / "lib.rs").write_text("\n".join(source)),
        rounds=3,
    )


def run(bench: Bench) -> Iterator[Result]:
    (bench.scratch / "src").mkdir()
    (bench.scratch / "Cargo.toml").write_text(MANIFEST)
    shutil.copy(ROOT / "Cargo.lock", bench.scratch)
    for command in ["check", "build"]:
        for kind in ["50 structs of 10 fields", "a struct of 500 fields", "an enum of 2,000 variants"]:
            if command != "check" and kind != "50 structs of 10 fields":
                continue  # Compiling serde's code for these takes minutes.
            if bench.wants(case := f"time added to cargo {command}, {kind}"):
                nothing, ours, serde = (build_time(bench.scratch, command, kind, name) for name in LIBRARIES)
                yield Result(case, ours - nothing, {"serde": serde - nothing}, target=1)

    for name, rust_type in [
        ("embedding", "[f32; 768]"),
        ("points", "Vec<[f32; 3]> of 20,000"),
        ("newtypes", "Vec<[Meters; 3]> of 20,000"),
    ]:
        if bench.wants(case := f"to a value and back, {rust_type}"):
            rust = bench.rust(name)
            yield Result(case, rust.pop("dtype"), rust)
