"""What a suite uses: its context, a timer and the results that it yields."""

import json
import re
import timeit
from collections.abc import Callable, Iterable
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
class Bound:
    """A figure of ours alone, and the most that it may be."""

    case: str
    value: float
    target: float
    unit: str

    @property
    def met(self) -> bool:
        return self.value <= self.target


def size(case: str, size: float, most: float) -> Bound:
    """A bound on memory or on a file, from bytes."""
    return Bound(case, size / 1e6, most / 1e6, "MB")


def figures(output: str) -> dict[str, float]:
    """What a Rust program reported, by name."""
    return {line["name"]: line["value"] for line in map(json.loads, output.splitlines())}


@dataclass(frozen=True)
class Bench:
    """The context of one suite."""

    scratch: Path  # An empty folder, removed afterwards.
    program: Program
    only: str

    def wants(self, case: str) -> bool:
        """Whether `--only` selects `case`. Ask before doing its work."""
        return re.search(self.only, case) is not None

    def may_want(self, group: str, groups: Iterable[str]) -> bool:
        """False if `--only` names some of `groups`, whose inputs are slow to make, but not `group`."""
        return group in self.only or not any(other in self.only for other in groups)

    def rust(self, *args: object) -> dict[str, float]:
        """Runs the suite's Rust program, and gives the figures that it reported by name."""
        return figures(self.program(*args).stdout)


def best(job: Callable[[], object], setup: Callable[[], object] | None = None, rounds: int = ROUNDS) -> float:
    """The least seconds that one call of `job` takes. `setup` runs untimed before each call."""
    timer = timeit.Timer(job, setup or "pass")
    calls = 1
    while setup is None and rounds > 1 and timer.timeit(calls) < SHORTEST_ROUND:
        calls *= 2
    return min(timer.repeat(rounds, calls)) / calls
