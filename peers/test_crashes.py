"""A `dtype convert` that is killed or finds the disk full leaves the old dataset or the new, for all readers.

With `DTYPE_FULL` set there are 200 kills, and the disk is a small tmpfs, which takes root to mount.
"""

import json
import os
import random
import resource
import shutil
import signal
import subprocess
import time
from collections import Counter
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from programs import Program

FULL = "DTYPE_FULL" in os.environ
OLD, ADDED = list(range(10)), list(range(10, 400))
# The flags of each mode, and the ids before and after it.
MODES = {
    "create": ([], [], ADDED),
    "append": (["--append"], OLD, OLD + ADDED),
    "replace": (["--replace"], OLD, ADDED),
}


@dataclass
class Trial:
    dtype: Program
    sources: Path
    target: Path

    def prepare(self, mode):
        """Puts the old dataset in place, and gives the command that writes the new one."""
        shutil.rmtree(self.target, ignore_errors=True)
        if mode != "create":
            shutil.copytree(self.sources / "old", self.target)
        return [self.dtype.path, "convert", self.sources / "added.parquet", self.target, *MODES[mode][0]]

    def ids(self):
        """What all three readers find."""
        if not self.target.exists() or not any(self.target.iterdir()):
            return []
        table = pq.read_table(self.target)
        ids = table["id"].to_pylist()
        assert table["blob"].to_pylist() == blobs(ids)
        assert pl.read_parquet(self.target).to_dict(as_series=False) == table.to_pydict()
        ours = self.dtype("cat", self.target, "--columns", "id").stdout.splitlines()
        assert [json.loads(line)["id"] for line in ours] == ids
        return ids

    def recover(self):
        """The next write works, and nothing else is left."""
        before = len(list(self.target.glob("*")))
        self.dtype("convert", self.sources / "old.parquet", self.target, "--append")
        assert os.listdir(self.target.parent) == [self.target.name]
        assert len(os.listdir(self.target)) == len(list(self.target.glob("part-*.parquet"))) == before + 1


def blobs(ids):
    return [np.int64(id).tobytes() * 500 for id in ids]


@pytest.fixture
def trial(dtype, tmp_path):
    for name, ids in {"old": OLD, "added": ADDED}.items():
        pq.write_table(pa.table({"id": ids, "blob": blobs(ids)}), tmp_path / f"{name}.parquet")
    dtype("convert", tmp_path / "old.parquet", tmp_path / "old")
    (tmp_path / "disk").mkdir()
    return Trial(dtype, tmp_path, tmp_path / "disk" / "set")


def test_a_kill_leaves_the_old_dataset_or_the_new(trial):
    draw, spans, outcomes = random.Random(1), {}, Counter()
    # The first run of each mode is left to finish, and shows how long one takes.
    while outcomes.total() < (200 if FULL else 15):
        mode = draw.choice(list(MODES))
        with subprocess.Popen(trial.prepare(mode), stdout=subprocess.DEVNULL) as process:
            began = time.monotonic()
            if mode in spans:
                time.sleep(draw.random() * spans[mode])
                process.kill()
        took, (_, old, new) = time.monotonic() - began, MODES[mode]
        ids = trial.ids()
        if process.returncode == 0:
            assert ids == new
            spans[mode] = took
        else:
            assert process.returncode == -signal.SIGKILL and ids in (old, new)
            outcomes[mode, "old" if ids == old else "new"] += 1
        trial.recover()
    print(sorted(outcomes.items()))


@contextmanager
def mounted(folder):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", folder], check=True)


def run_with_room(command, folder, room):
    if not FULL:

        def cap():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

        return subprocess.run(command, capture_output=True, text=True, preexec_fn=cap)
    (folder / "ballast").write_bytes(bytes(shutil.disk_usage(folder).free - room))
    done = subprocess.run(command, capture_output=True, text=True)
    (folder / "ballast").unlink()
    return done


@pytest.mark.parametrize("mode", MODES)
def test_a_full_disk_leaves_the_old_dataset(trial, mode):
    subprocess.run(trial.prepare("create"), check=True, capture_output=True)
    [size] = [path.stat().st_size for path in trial.target.iterdir()]
    disk = trial.target.parent
    with mounted(disk) if FULL else nullcontext():
        for room in [0, size - 1, *random.Random(2).sample(range(size), 18 if FULL else 1)]:
            done = run_with_room(trial.prepare(mode), disk, room)
            assert done.returncode == 1 and str(trial.target) in done.stderr, done
            assert trial.ids() == MODES[mode][1]
            trial.recover()
