"""Trains on several ranks, and after a crash goes on exactly where its checkpoint was.

torchrun --nproc-per-node=2 train_torch.py FOLDER --die-at 47
torchrun --nproc-per-node=2 train_torch.py FOLDER
"""

import argparse
import os
import signal
import sys
from pathlib import Path

import numpy as np
import torch
import torch.distributed as distributed

import dtype as dt

EPOCHS, STEPS_A_CHECKPOINT = 3, 10


def record(folder: Path) -> None:
    x = np.random.default_rng(0).standard_normal((2000, 8), np.float32)
    dt.write(folder, {"x": x, "y": np.sin(x).sum(axis=1, keepdims=True)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--die-at", type=int, help="the step at which the ranks kill themselves")
    args = parser.parse_args()
    data, checkpoint = args.folder / "data", args.folder / "checkpoint.pt"

    distributed.init_process_group("gloo")
    rank, world = distributed.get_rank(), distributed.get_world_size()
    if rank == 0 and not data.exists():
        record(data)
    distributed.barrier()

    torch.manual_seed(0)
    layers = torch.nn.Sequential(torch.nn.Linear(8, 32), torch.nn.Tanh(), torch.nn.Linear(32, 1))
    model, optimizer = (
        torch.nn.parallel.DistributedDataParallel(layers),
        torch.optim.Adam(layers.parameters(), 0.01),
    )
    loader, step = dt.open(data).shuffle(7).shard(rank, world).batches(32, format="torch"), 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        model.load_state_dict(saved["model"])
        optimizer.load_state_dict(saved["optimizer"])
        loader.load_state_dict(saved["loader"])  # Rank 0's state resumes every rank.
        step = saved["step"]
        print(f"Resuming at step {step}")

    def save() -> None:
        state = {
            "model": model.state_dict(),
            "optimizer": optimizer.state_dict(),
            "loader": loader.state_dict(),
        }
        torch.save(state | {"step": step}, checkpoint.with_suffix(".new"))
        checkpoint.with_suffix(".new").replace(checkpoint)

    for epoch in range(loader.epoch, EPOCHS):
        loader.set_epoch(epoch)
        for batch in loader:
            optimizer.zero_grad()
            loss = torch.nn.functional.mse_loss(model(batch["x"]), batch["y"])
            loss.backward()
            optimizer.step()
            step += 1
            if step == args.die_at:
                os.kill(os.getpid(), signal.SIGKILL)
            if rank == 0 and (step % STEPS_A_CHECKPOINT == 0 or step == EPOCHS * len(loader)):
                save()
    distributed.barrier()
    distributed.destroy_process_group()
    # gloo's threads outlive the group, and abort the process if they need the GIL while Python shuts down.
    sys.stdout.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
