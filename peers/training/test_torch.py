"""The package inside PyTorch's and JAX's own machinery."""

import os
import re
import socket
import subprocess
import sys
from functools import partial

import jax
import ml_dtypes
import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader, IterableDataset
from torchdata.stateful_dataloader import StatefulDataLoader

import dtype as dt
from environments import ROOT

# The workers are forked from a process that has JAX's threads, and use nothing of it.
pytestmark = pytest.mark.filterwarnings("ignore:os.fork", "ignore:.*pin_memory")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, ids = tmp_path_factory.mktemp("rows"), np.arange(203)
    columns = {
        "id": ids,
        "x": (ids % 8)[:, None].repeat(3, 1).astype(ml_dtypes.bfloat16),
        "tokens": [np.full(id % 5, id, np.int32) for id in ids],
        "gaps": np.ma.MaskedArray(ids.astype(np.float32), ids % 2),
        "text": [f"row {id}" for id in ids],
        "at": ids.astype("M8[s]"),
    }
    dt.write(folder, columns)
    return folder


def ids(batches):
    return [batch["id"].tolist() for batch in batches]


@pytest.mark.parametrize(("format", "kind"), [("torch", torch.Tensor), ("jax", jax.Array)])
def test_batches_are_the_librarys_arrays_and_can_be_written_back(folder, tmp_path, format, kind):
    batch = next(iter(dt.open(folder).batches(4, format=format)))
    tokens, shapes = batch["tokens"].padded(-1)
    assert all(
        isinstance(own, kind)
        for own in (batch["id"], batch["x"], tokens, shapes, batch["tokens"][1], *batch["gaps"])
    )
    assert "bfloat16" in str(batch["x"].dtype) and batch["x"][:, 0].tolist() == [0, 1, 2, 3]
    assert (tokens[1].tolist(), batch["gaps"].mask.tolist(), batch["text"][3]) == (
        [1, -1, -1],
        [False, True] * 2,
        "row 3",
    )
    dt.write(tmp_path, batch, dt.open(folder).schema)
    assert list(map(dt.encode, dt.open(tmp_path).select("id", "x", "tokens", "text", "at"))) == [
        dt.encode(dt.open(folder).select("id", "x", "tokens", "text", "at")[row]) for row in range(4)
    ]


def test_tensors_are_written_in_any_layout(tmp_path):
    x = torch.arange(24.0).reshape(2, 3, 4).requires_grad_().to(torch.bfloat16).transpose(1, 2)
    dt.write(tmp_path, {"x": x, "small": torch.ones(2).to(torch.float8_e4m3fn), "rows": list(x)})
    batch = dt.open(tmp_path).with_format("torch")[:]
    assert (
        torch.equal(batch["x"], x)
        and torch.equal(batch["rows"][1], x[1])
        and batch["small"].dtype == torch.float8_e4m3fn
    )


def test_jax_never_gets_a_value_cut_to_32_bits(tmp_path):
    dt.write(tmp_path, {"inner": {"id": np.array([1, 2**40 + 5])}})
    data = dt.open(tmp_path).with_format("jax")
    for read in (
        lambda: list(data.batches(2)),
        lambda: data[1],
        lambda: data[:],
        lambda: data["inner"],
        lambda: list(data),
    ):
        with pytest.raises(dt.Error, match="jax_enable_x64") as raised:
            read()
        assert (raised.value.row, raised.value.path) == (1, "inner.id")
    with jax.enable_x64():
        assert data[:]["inner"]["id"].tolist() == [1, 2**40 + 5]


@pytest.mark.parametrize(("workers", "start"), [(0, None), (2, "fork"), (2, "spawn")])
def test_a_data_loader_gives_each_batch_once_in_every_epoch(folder, workers, start):
    ours = (
        dt.open(folder).filter("id", lambda ids: ids != 13).shuffle(7).shard(1, 2).batches(8, format="torch")
    )
    theirs = DataLoader(
        ours,
        None,
        num_workers=workers,
        multiprocessing_context=start,
        persistent_workers=workers > 0,
        pin_memory=True,
    )
    for epoch in (0, 1):
        ours.set_epoch(epoch)
        batches = list(theirs)
        assert batches[0]["tokens"].padded(0)[0].dtype == torch.int32 and batches[0]["at"].dtype == "M8[s]"
        if workers:
            with pytest.raises(dt.Error, match="StatefulDataLoader"):
                ours.state_dict()
        expected = ids(
            dt.open(folder).filter("id", lambda ids: ids != 13).shuffle(7).epoch(epoch).shard(1, 2).batches(8)
        )
        assert len(theirs) == len(expected) and sorted(ids(batches)) == sorted(expected)


class Wrapped(IterableDataset):
    def __init__(self, make):
        self.make = make

    def __iter__(self):
        return iter(self.make())


def sharded_by_worker(data):
    worker = torch.utils.data.get_worker_info()
    return data.shard(worker.id, worker.num_workers).batches(8)


def test_rows_come_once_however_the_dataset_is_handed_over(folder):
    data = dt.open(folder).select("id")
    for handed, size in [
        (data, 8),
        (data.shuffle(1), 8),
        (Wrapped(partial(data.batches, 8)), None),
        (Wrapped(partial(sharded_by_worker, data)), None),
    ]:
        assert sorted(sum(ids(DataLoader(handed, size, num_workers=2)), [])) == list(range(203))


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("taken", [0, 5, 26])
def test_a_stateful_data_loader_resumes(folder, workers, taken):
    def make(epoch):
        ours = dt.open(folder).select("id").shuffle(7).batches(8)
        ours.set_epoch(epoch)
        return StatefulDataLoader(ours, None, num_workers=workers)

    whole, first = ids(make(3)), make(3)
    batches = iter(first)
    before = [next(batches) for _ in range(taken)]
    second = make(3)
    second.load_state_dict(first.state_dict())
    assert ids(before) + ids(second) == whole


def test_a_workers_state_is_refused_with_another_batch_size(folder):
    first, second = (
        StatefulDataLoader(dt.open(folder).select("id").batches(size), None, num_workers=1) for size in (8, 9)
    )
    next(iter(first))
    second.load_state_dict(first.state_dict())
    with pytest.raises(Exception, match="batch size cannot change"):
        list(second)


def run(*command, **options):
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    return subprocess.run(
        [sys.executable, *map(str, command)],
        capture_output=True,
        text=True,
        env=environment,
        timeout=300,
        **options,
    )


def torchrun(*command):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    return run(
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        "--local-addr=127.0.0.1",
        f"--master-port={port}",
        *command,
    )


def test_two_ranks_that_are_killed_resume_to_the_weights_of_an_unbroken_run(tmp_path):
    example = ROOT / "examples" / "python" / "train_torch.py"
    for name, arguments, status in [("whole", [], 0), ("broken", ["--die-at", 47], 1), ("broken", [], 0)]:
        done = torchrun(example, tmp_path / name, *arguments)
        assert done.returncode == status, done.stderr
    assert "Resuming at step 40" in done.stdout
    whole, broken = (torch.load(tmp_path / name / "checkpoint.pt")["model"] for name in ("whole", "broken"))
    assert all(torch.equal(weights, broken[name]) for name, weights in whole.items())


def test_a_loader_without_a_shard_says_so_under_torchrun(folder, tmp_path):
    (tmp_path / "job.py").write_text(
        "import torch.distributed, dtype as dt; torch.distributed.init_process_group('gloo')\n"
        f"data = dt.open({str(folder)!r})\n"
        "iter(data.shard(0, 1).batches(8)); print('sharded', file=__import__('sys').stderr); iter(data.batches(8))"
    )
    before, _, after = torchrun(tmp_path / "job.py").stderr.partition("sharded")
    assert "every rank reads all rows" in after and "every rank" not in before


def test_the_jax_example_learns(tmp_path):
    done = run(ROOT / "examples" / "python" / "train_jax.py", tmp_path / "data", check=True)
    assert float(done.stdout.split()[-1]) < 0.01


@pytest.mark.parametrize("example", ["train_tokens.py", "train_actions.py"])
def test_the_examples_of_packs_and_action_chunks_learn(tmp_path, example):
    done = run(ROOT / "examples" / "python" / example, tmp_path)
    assert done.returncode == 0, done.stderr
    losses = [float(line.split()[-1]) for line in done.stdout.splitlines()]
    assert losses[-1] < losses[0] / 5


def test_all_of_the_manuals_examples_run(tmp_path):
    blocks = re.findall(
        r"^```python\n(.*?)^```", (ROOT / "docs" / "python.md").read_text(), re.DOTALL | re.MULTILINE
    )
    done = run("-c", "\n".join(blocks), cwd=tmp_path)
    assert done.returncode == 0, done.stderr
