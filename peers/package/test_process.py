"""Resuming, threads, forks, Ctrl-C and the interpreter's exit."""

import json
import os
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import pytest

import dtype as dt
import s3_server


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rows")
    for start in (0, 2000):
        dt.write(
            folder, {"id": np.arange(start, start + 2000), "x": np.ones((2000, 1000), "f4")}, mode="append"
        )
    return folder


def ids(batches):
    return [batch["id"].tolist() for batch in batches]


def test_a_state_resumes_one_epoch_and_then_the_loader_goes_on(folder):
    def make():
        return dt.open(folder).shuffle(7).batches(512)

    loader = make()
    loader.set_epoch(1)
    whole, batches = ids(loader), iter(loader)
    next(batches)
    resumed = make().load_state_dict(json.loads(json.dumps(loader.state_dict())))
    assert (resumed.epoch, len(resumed), resumed.state_dict()) == (1, 8, loader.state_dict())
    resumed.set_epoch(1)
    assert (ids(resumed), ids(resumed)) == (whole[1:], whole)
    assert ids(make().load_state_dict(resumed.state_dict())) == []
    resumed.set_epoch(2)
    assert ids(resumed) != whole
    for state in ({}, dt.open(folder).shuffle(8).batches(512).state_dict()):
        with pytest.raises(dt.Error):
            make().load_state_dict(state)


def test_a_function_runs_ahead_with_seeds_that_survive_a_resume(folder):
    def make(function=lambda batch, seed: (batch["id"][0], seed)):
        return dt.open(folder).shuffle(7).batches(100).par_map(function)

    loader = make()
    whole, batches = list(loader), iter(loader)
    first = [next(batches) for _ in range(3)]
    assert (
        first + list(make().load_state_dict(loader.state_dict())) == whole
        and len({seed for _, seed in whole}) == 40
    )

    def fail(batch, seed):
        if seed == whole[5][1]:
            raise StopIteration

    failing = make(fail)
    with pytest.raises(dt.Error, match="StopIteration"):
        list(failing)
    assert failing.state_dict()["batches"] == 5


def test_a_forked_child_uses_the_dataset_but_not_a_running_iterator(folder):
    script = f"""
import os, pytest, dtype as dt
data = dt.open({str(folder)!r})
loader = data.shuffle(1).batches(8)
running = iter(loader)
next(running), data[list(range(0, 4000, 9))]
if os.fork() == 0:
    with pytest.raises(dt.Error, match="forked"):
        list(running)
    assert len(list(loader)) == 500 and len(data[list(range(99))]["id"]) == 99
else:
    assert os.wait()[1] == 0 and len(list(running)) == 499
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)


@pytest.mark.parametrize(
    "rest", ["", ".par_map(lambda batch, seed: time.sleep(0.01))", ".par_map(lambda *_: sum(range(10**6)))"]
)
def test_the_interpreter_exits_quietly_in_mid_epoch(folder, rest):
    loader = f"dt.open({str(folder)!r}).shuffle(1).batches(8){rest}"
    script = f"import time, dtype as dt; batches = iter({loader}); next(batches)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")


WAITS = {
    "open": "dt.open('s3://bucket/data')",
    "write": "dt.write('s3://bucket/data', {'x': [1]})",
    "function": "list(data.batches(8).par_map(lambda *_: time.sleep(999)))",
    "lock": "fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX); dt.write(folder, data[:1], mode='append')",
}


@pytest.mark.parametrize("wait", WAITS)
def test_ctrl_c_ends_a_wait_that_would_not_end(folder, wait):
    start = f"import fcntl, os, time, dtype as dt; folder = {str(folder)!r}; data = dt.open(folder)"
    script = f"{start}; print(flush=True); {WAITS[wait]}"
    with socket.create_server((s3_server.HOST, 0)) as silent:
        environment = s3_server.environment(silent.getsockname()[1]) | {
            "PYTHONPATH": os.environ["PYTHONPATH"]
        }
        with subprocess.Popen(
            [sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=environment
        ) as child:
            child.stdout.readline()
            time.sleep(0.5)
            child.send_signal(signal.SIGINT)
            try:
                # Far below the 20 seconds after which a request is given up.
                assert b"KeyboardInterrupt" in child.communicate(timeout=8)[1].splitlines()[-1]
            finally:
                child.kill()


def test_importing_it_imports_neither_torch_nor_jax_nor_arrow():
    script = "import sys, dtype; assert not {'torch', 'jax', 'pyarrow', 'pandas'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", script], check=True)
