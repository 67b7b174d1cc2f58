"""How time and memory grow with the rows. The large case needs 9 GB of disk."""

import resource
import subprocess
from collections.abc import Iterator

import numpy as np

import dataset_peers as peers
import workloads
from harness import Bench, Bound, figures, size

PROGRAM = "datasets"
ROW_BYTES = 768 * 4
CAP = 10**9


def run(bench: Bench) -> Iterator[Bound]:
    sample, folder = bench.scratch / "sample.parquet", bench.scratch / "dataset"
    peers.write_plain(workloads.tensors(np.float32, 768, size=64 * ROW_BYTES), sample)

    def measure(rows: int) -> dict[str, dict[str, float]]:
        def least(*job: object) -> dict[str, float]:
            return min((bench.rust("embeddings", *job) for _ in range(3)), key=lambda run: run["dtype"])

        def write() -> dict[str, float]:
            peers.remove(folder)
            # Synced, or only the larger run would wait for the disk.
            return bench.rust("embeddings", "stream", sample, folder, rows, "sync")

        written = min((write() for _ in range(3)), key=lambda run: run["dtype"])
        return {
            "write": written,
            "read": least("once", folder, 64),
            "shuffle": least("once", folder, 64, "shuffle"),
        }

    if bench.wants("ten times the rows"):
        # Enough rows that even the smaller run fills the shuffle's window twice.
        small, large = measure(200_000), measure(2_000_000)
        for job in small:
            yield Bound(
                f"ten times the rows: time to {job}", large[job]["dtype"] / small[job]["dtype"], 11, "times"
            )
            yield size(
                f"ten times the rows: memory to {job}", large[job]["memory"], small[job]["memory"] + 32e6
            )
        yield Bound(
            "first batch of two million rows",
            1e3 * bench.rust("embeddings", "first", folder, 64)["dtype"],
            50,
            "ms",
        )

    if bench.wants(case := "8 GB under a cap of 1 GB"):

        def capped(*job: object) -> float:
            command = [str(part) for part in (bench.program.path, "embeddings", *job)]
            # The data limit counts all memory that can be written, and not the page cache.
            output = subprocess.check_output(
                command, text=True, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))
            )
            return figures(output)["memory"]

        peers.remove(folder)
        yield size(f"{case}: write", capped("stream", sample, folder, 8 * 10**9 // ROW_BYTES), CAP)
        yield size(f"{case}: shuffle", capped("once", folder, 64, "shuffle"), CAP)
