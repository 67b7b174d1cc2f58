"""Shows results: as lines on the terminal, and as a table and a chart in the docs."""

import json
import os
import platform
import subprocess
import tomllib
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from environments import ROOT, installed
from harness import Bound, Result

PAGE = ROOT / "docs" / "performance.md"
SAVED = ROOT / "target" / "bench"
START, END = "<!-- bench/run --report: start -->", "<!-- bench/run --report: end -->"
HEADINGS = ("Case", "dtype", "Peer", "Ratio", "Target", "Met", "Other peers")
LEADING = ("python", "datasets", "shuffle", "threads", "sources", "cli")  # What a trainer looks for first.
WIDTHS = (46, 9, 30, 7, 7, 4, 0)
PYTHON_PEERS = (
    "numpy",
    "ml-dtypes",
    "pyarrow",
    "pylance",
    "vortex-data",
    "datasets",
    "polars",
    "duckdb",
    "opencv-python-headless",
    "pillow",
)


def duration(seconds: float) -> str:
    scale, unit = next(
        ((s, u) for s, u in ((1, "s"), (1e3, "ms"), (1e6, "µs")) if seconds * s >= 1), (1e9, "ns")
    )
    return f"{figure(seconds * scale)} {unit}"


def figure(number: float) -> str:
    return f"{number:.0f}" if number >= 100 else f"{number:.3g}"


def cells(result: Result | Bound) -> tuple[str, ...]:
    met = "" if result.target is None else "yes" if result.met else "NO"
    if isinstance(result, Bound):
        return (
            result.case,
            f"{figure(result.value)} {result.unit}",
            "",
            "",
            f"≤ {figure(result.target)}",
            met,
            "",
        )
    peers = {name: f"{name} {duration(seconds)}" for name, seconds in result.peers.items()}
    rival = peers.pop(result.rival)
    target = "" if result.target is None else figure(result.target)
    others = ", ".join(peers.values())
    return (result.case, duration(result.ours), rival, figure(result.ratio), target, met, others)


def line(row: Sequence[str]) -> str:
    return "  ".join(cell.ljust(width) for cell, width in zip(row, WIDTHS, strict=True)).rstrip()


def table(results: Sequence[Result | Bound]) -> str:
    """For users, and so without targets."""
    shown = [index for index, name in enumerate(HEADINGS) if name not in ("Target", "Met")]
    shown = shown if any(isinstance(result, Result) for result in results) else shown[:2]
    rows = [HEADINGS, ("---",) * len(HEADINGS), *map(cells, results)]
    return "\n".join(f"| {' | '.join(row[index] for index in shown)} |" for row in rows)


def conditions() -> str:
    cpu_info = Path("/proc/cpuinfo").read_text().splitlines()
    models = (entry.split(":")[1].strip() for entry in cpu_info if entry.startswith("model name"))
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    rustc = subprocess.check_output(["rustc", "--version"], text=True).split()[1]
    python = installed("peers")
    versions = {name: python[name] for name in PYTHON_PEERS}
    versions["petastorm"] = installed("petastorm").get("petastorm", "not installed")
    crates = tomllib.loads((ROOT / "bench" / "Cargo.toml").read_text())["dependencies"].keys() - {"dtype"}
    locked = tomllib.loads((ROOT / "Cargo.lock").read_text())["package"]
    versions |= {crate["name"]: crate["version"] for crate in locked if crate["name"] in crates}
    return (
        f"Measured on {next(models, platform.machine())}, {len(os.sched_getaffinity(0))} cores, "
        f"{memory:.0f} GiB, {platform.system()}, with Rust {rustc} and Python {platform.python_version()}.\n"
        f"Versions: {', '.join(f'{name} {version}' for name, version in versions.items())}."
    )


def chart(results: Sequence[Result], path: Path) -> None:
    from matplotlib import rc_context  # Slow to import, and most runs draw nothing.
    from matplotlib.figure import Figure

    drawing = Figure(figsize=(9, 1 + 0.22 * len(results)), layout="constrained")
    axes = drawing.subplots()
    rows = range(len(results))
    colours = ["#3572a5" if result.ratio >= 1 else "#d9822b" for result in results]
    bars = axes.barh(rows, [result.ratio - 1 for result in results], left=1, color=colours)
    axes.bar_label(bars, [f"{figure(r.ratio)}× {r.rival}" for r in results], padding=3, fontsize=7)
    axes.set_yticks(rows, [result.case for result in results], fontsize=8)
    axes.set_xscale("log")
    axes.set_xlim(min(1, *(r.ratio for r in results)) / 4, max(1, *(r.ratio for r in results)) * 6)
    axes.set_ylim(len(results), -1)
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xlabel("The peer's time over dtype's (orange: dtype is slower)")
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "dtype"}):
        drawing.savefig(path, metadata={"Date": None})


def save(suite: str, results: Sequence[Result | Bound]) -> None:
    SAVED.mkdir(parents=True, exist_ok=True)
    (SAVED / f"{suite}.json").write_text(json.dumps([asdict(result) for result in results]))


def load(suite: str) -> list[Result | Bound]:
    """The results of the suite's last whole run in this checkout."""
    path = SAVED / f"{suite}.json"
    if not path.exists():
        raise SystemExit(f"the report needs a run of the suite {suite}")
    return [Result(**row) if "peers" in row else Bound(**row) for row in json.loads(path.read_text())]


def publish(results: dict[str, list[Result | Bound]]) -> None:
    """Rewrites the text between the page's marks, and the chart."""
    page = PAGE.read_text() if PAGE.exists() else "# Performance\n"
    if START not in page:
        page += f"\n{START}\n{END}\n"
    order = sorted(results, key=lambda suite: (*LEADING, suite).index(suite))
    sections = [f"### {suite}\n\n{table(results[suite])}" for suite in order]
    body = "\n\n".join([conditions(), "![The ratios of the first three suites](performance.svg)", *sections])
    PAGE.write_text(f"{page[: page.index(START)]}{START}\n\n{body}\n\n{page[page.index(END) :]}")
    timed = [result for suite in LEADING[:3] for result in results[suite] if isinstance(result, Result)]
    chart(timed, PAGE.with_suffix(".svg"))
