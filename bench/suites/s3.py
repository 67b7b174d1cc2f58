"""How much slower an epoch is when a proxy adds 30 ms to each S3 request."""

import os
from collections.abc import Iterator
from unittest.mock import patch

import s3_proxy
import s3_server
from harness import ROUNDS, Bench, Bound, size

MB = 1 << 20
# The number of files, and the shuffle's window.
CASES = {
    "in order": (1, None),
    "shuffled": (1, 256 * MB),
    "shuffled, 4 windows": (1, 64 * MB),
    "in order, 80 files": (80, None),
    "shuffled, 80 files": (80, 256 * MB),
}


def run(bench: Bench) -> Iterator[Bound]:
    cases = {f"S3 epoch, 30 ms, {name}": case for name, case in CASES.items()}
    cases = {name: case for name, case in cases.items() if bench.wants(name)}
    if not cases:
        return
    with s3_server.start(bench.scratch) as port, s3_proxy.start(port) as proxy:

        def timed(port: int, delay: float, *args: object) -> dict[str, float]:
            proxy.delay = delay
            with patch.dict(os.environ, s3_server.environment(port), clear=True):
                return bench.rust(*args)

        for files in {files for files, _ in cases.values()}:
            timed(port, 0, "write", f"s3://{s3_server.BUCKET}/{files}", files)
        for name, (files, window) in cases.items():
            job = ["read", f"s3://{s3_server.BUCKET}/{files}", *([window] if window else [])]
            ways = [(proxy.port, 0.03), (proxy.port, 0), (port, 0)]
            rounds = [[timed(*way, *job) for way in ways] for _ in range(ROUNDS)]
            delayed, prompt, direct = (
                min(run["seconds"] for run in way) for way in zip(*rounds, strict=True)
            )
            yield Bound(f"{name}, over no delay", delayed / prompt, 1.5, "times")
            yield Bound(f"{name}, the proxy alone", prompt / direct, 1.5, "times")
            peak = max(run["peak"] for runs in rounds for run in runs)
            yield size(f"{name}, memory", peak, 128e6 + (window or 0))
