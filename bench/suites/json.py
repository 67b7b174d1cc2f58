"""Rows as JSON Lines. The peers check no shape and round floats silently."""

import json
from collections.abc import Iterator

import numpy as np

from harness import Bench, Result, best


def run(bench: Bench) -> Iterator[Result]:
    for name, floats, tokens in [("embeddings", 768, 0), ("tokens", 0, 512), ("small rows", 3, 3)]:
        if bench.wants(f"JSON parse, {name}") or bench.wants(f"JSON write, {name}"):
            yield from (result for result in compare(bench, name, floats, tokens) if bench.wants(result.case))


def compare(bench: Bench, name: str, floats: int, tokens: int) -> Iterator[Result]:
    rng = np.random.default_rng(1)
    rows = [
        {
            "id": index,
            "text": f"row number {index}",
            "floats": rng.standard_normal(floats, np.float32).tolist(),
            "tokens": rng.integers(0, 50_000, tokens).tolist(),
        }
        for index in range(100_000 // (floats + tokens))
    ]
    lines = [json.dumps(row) for row in rows]
    path = bench.scratch / "rows.jsonl"
    path.write_text("\n".join(lines))
    rust = bench.rust(path)
    python = {"parse": lambda: list(map(json.loads, lines)), "write": lambda: list(map(json.dumps, rows))}
    for work, job in python.items():
        peers = {"serde_json": rust[f"{work} serde_json"], "Python": best(job)}
        yield Result(f"JSON {work}, {name}", rust[f"{work} dtype"], peers)
