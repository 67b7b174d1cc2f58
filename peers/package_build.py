"""Builds the Python package in place. As a script: prints the folder to put on `PYTHONPATH`."""

import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

from environments import ROOT


@cache
def build_package(*, release: bool = False) -> Path:
    """A folder with links to the package's sources and to the extension, which any Python from 3.11 on loads."""
    command = ["cargo", "build", "--manifest-path", str(ROOT / "Cargo.toml"), "-p", "dtype-python"]
    command += ["--message-format=json-render-diagnostics", *["--release"] * release]
    environment = os.environ | {"PYO3_BUILD_EXTENSION_MODULE": "1", "PYO3_NO_PYTHON": "1"}
    messages = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, env=environment).stdout
    [library] = [
        Path(message["filenames"][0])
        for message in map(json.loads, messages.splitlines())
        if message.get("target", {}).get("kind") == ["cdylib"] and message["target"]["name"] == "dtype_python"
    ]
    package = library.parent / "python" / "dtype"
    package.mkdir(parents=True, exist_ok=True)
    sources = {
        path.name: path for path in (ROOT / "dtype-python" / "python" / "dtype").iterdir() if path.is_file()
    }
    for stale in package.iterdir():
        if stale.is_symlink() and not stale.exists():
            stale.unlink()
    for name, target in (sources | {"_native.abi3.so": library}).items():
        if not (package / name).is_symlink():
            (package / name).symlink_to(target)
    return package.parent


if __name__ == "__main__":
    print(build_package(release="--release" in sys.argv))
