"""Drives a program that is built on `src/jobs.rs`."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from programs import Program


class RefusedError(Exception):
    """The library returned an error."""


@dataclass(frozen=True)
class Worker:
    """A running program. A job is a verb, a file to read, a file to write and more words."""

    requests: IO[str]
    answers: IO[str]
    folder: Path

    def run(self, verb: str, given: bytes, *words: object) -> tuple[str, bytes]:
        """The program's answer and the file that it wrote."""
        source, target = self.folder / "given", self.folder / "made"
        source.write_bytes(given)
        print(verb, source, target, *words, sep="\t", file=self.requests, flush=True)
        status, _, answer = self.answers.readline().rstrip("\n").partition(" ")
        source.unlink()  # Overwriting would make ext4 flush the file.
        if status != "ok":
            raise RefusedError(answer) if status == "error" else RuntimeError("the program ended")
        made = target.read_bytes()
        target.unlink()
        return answer, made

    def send(self, verb: str, array: NDArray[Any], *words: object) -> tuple[str, bytes]:
        """Runs a job on an array, in Fortran order if it lies so."""
        shape, order = ",".join(map(str, array.shape)), "F" if np.isfortran(array) else "C"
        return self.run(verb, array.tobytes("A"), array.dtype, shape, order, *words)


def to_array(answer: str, raw: bytes) -> NDArray[Any]:
    """The tensor that a job saved."""
    dtype, shape = answer.split(" ", 1)
    return np.frombuffer(raw, dtype).reshape(json.loads(shape))


@contextmanager
def start(program: Program) -> Iterator[Worker]:
    """Keeps `program` running."""
    pipe = subprocess.PIPE
    with (
        TemporaryDirectory() as folder,
        subprocess.Popen([program.path], stdin=pipe, stdout=pipe, encoding="utf-8") as process,
    ):
        assert process.stdin and process.stdout
        yield Worker(process.stdin, process.stdout, Path(folder))
