"""Caps the memory of this process and its children, page cache included. It needs the right to make a cgroup."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def capped(size: int) -> Iterator[None]:
    """Within it, they may take `size` bytes beyond what they hold now."""
    groups = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    version, limit = ("memory", "memory.limit_in_bytes") if "memory" in groups else ("", "memory.max")
    outer = Path("/sys/fs/cgroup", version, groups[version].lstrip("/"))
    (inner := outer / f"dtype-bench-{os.getpid()}").mkdir()
    try:
        (inner / limit).write_text(str(size))
        (inner / "cgroup.procs").write_text(str(os.getpid()))
        yield
    finally:
        (outer / "cgroup.procs").write_text(str(os.getpid()))
        inner.rmdir()
