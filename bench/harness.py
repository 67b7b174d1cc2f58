"""What a suite uses: its context, a timer and the results that it yields."""

import json
import re
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from programs import Program

ROUNDS = 5
SHORTEST_ROUND = 0.02  # Seconds. A quick job is repeated until a round lasts this long.


@dataclass(frozen=True)
class Result:
    """The seconds that we and each peer took for the same work."""

    case: str
    ours: float
    peers: dict[str, float]
    target: float | None = None  # The least ratio that is good enough.
    against: str | None = None  # The peer that the target concerns; by default the fastest.

    @property
    def rival(self) -> str:
        return self.against or min(self.peers, key=self.peers.__getitem__)

    @property
    def ratio(self) -> float:
        return self.peers[self.rival] / self.ours

    @property
    def met(self) -> bool:
        return self.target is None or self.ratio >= self.target


@dataclass(frozen=True)
class Memory:
    """The most bytes that we held, and the most that we may."""

    case: str
    peak: float
    target: float

    @property
    def met(self) -> bool:
        return self.peak <= self.target


@dataclass(frozen=True)
class Bench:
    """The context of one suite."""

    scratch: Path  # An empty folder, removed afterwards.
    program: Program
    only: str

    def wants(self, case: str) -> bool:
        """Whether `--only` selects `case`. Ask before doing its work."""
        return re.search(self.only, case) is not None

    def rust(self, *args: object) -> dict[str, float]:
        """Runs the suite's Rust program, and gives the figures that it reported by name."""
        lines = map(json.loads, self.program(*args).stdout.splitlines())
        return {line["name"]: line["value"] for line in lines}


def best(job: Callable[[], object], setup: Callable[[], object] | None = None, rounds: int = ROUNDS) -> float:
    """The least seconds that one call of `job` takes. `setup` runs untimed before each call."""
    timer = timeit.Timer(job, setup or "pass")
    calls = 1
    while setup is None and rounds > 1 and timer.timeit(calls) < SHORTEST_ROUND:
        calls *= 2
    return min(timer.repeat(rounds, calls)) / calls
