"""Builds and runs the Rust programs of this workspace."""

import json
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from environments import ROOT


@dataclass(frozen=True)
class Program:
    """An executable. Calling it runs it."""

    path: Path

    def __call__(self, *args: object, status: int = 0, stdin: str = "") -> subprocess.CompletedProcess[str]:
        """Captures the output as text, and raises unless the exit status is `status`."""
        command = [str(self.path), *map(str, args)]
        done = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8")
        if done.returncode != status:
            raise RuntimeError(f"{command} exited with {done.returncode}, not {status}:\n{done.stderr}")
        return done


@cache
def build(folder: str, name: str, *, release: bool = False) -> Program:
    """Builds the program `name` of the harness in `folder`, or the command `dtype`."""
    # Always both packages, so that they share one set of features and one build of the library.
    command = ["cargo", "build", "--manifest-path", str(ROOT / "Cargo.toml"), "--bin", name]
    command += ["-p", f"dtype-{folder}", "-p", "dtype-cli", "--message-format=json-render-diagnostics"]
    if release:
        command.append("--release")
    messages = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    [path] = [path for message in messages if (path := json.loads(message).get("executable"))]
    return Program(Path(path))
