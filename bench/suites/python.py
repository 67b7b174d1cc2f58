"""The Python package beside other loaders. The work is in `loaders/`."""

import json
import os
import subprocess
from collections.abc import Iterator

from environments import interpreter
from harness import Bench, Bound, Result
from package_build import build_package

PROGRAM = "datasets"
# Each with the environment that it runs in.
JOBS = {"tensors": "torch", "writing": "torch", "training": "torch", "shuffles": "peers"}


def run(bench: Bench) -> Iterator[Result | Bound]:
    path = os.pathsep.join([str(build_package(release=True)), os.environ["PYTHONPATH"]])
    settings = {"PYTHONPATH": path, "OMP_NUM_THREADS": "1", "LITDATA_DISABLE_VERSION_CHECK": "1"}
    for job, environment in JOBS.items():
        folder = bench.scratch / job
        folder.mkdir()
        command = [interpreter(environment), "-m", f"loaders.{job}", folder, bench.program.path, bench.only]
        with subprocess.Popen(
            [*map(str, command)], stdout=subprocess.PIPE, env=os.environ | settings
        ) as child:
            for line in child.stdout or ():
                if line.startswith(b'{"case"'):  # Some peers print their progress.
                    row = json.loads(line)
                    yield Result(**row) if "peers" in row else Bound(**row)
        if child.returncode:
            raise RuntimeError(f"loaders.{job} failed")
