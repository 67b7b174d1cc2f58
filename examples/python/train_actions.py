"""Trains a policy that sees two camera frames and predicts the next 16 actions.

python train_actions.py FOLDER
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
from numpy.typing import NDArray

import dtype as dt

CHUNK = 16


@dt.unischema
class Step:
    episode: int
    photo: Annotated[NDArray[np.uint8], dt.Shape(48, 64, 3), dt.Png()]
    action: Annotated[NDArray[np.float32], dt.Shape(2)]


def record() -> Iterator[Step]:
    """The arm moves in a circle, and the photo's colour shows where it is."""
    for episode in range(30):
        for step in range(40):
            action = np.array([np.cos(episode + step / 5), np.sin(episode + step / 5)], np.float32)
            yield Step(episode, np.full((48, 64, 3), [*(127 + 127 * action), 0]).astype(np.uint8), action)


def main(folder: Path) -> None:
    dt.write(folder / "steps", record())
    steps = dt.open(folder / "steps").prepare_images("photo", random_resized_crop=8, channels_first=True)
    chunks = steps.offsets({"photo": [-1, 0], "action": range(CHUNK)}).within("episode")
    loader = chunks.shuffle(7).batches(32, format="torch")

    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(2 * 3 * 8 * 8, CHUNK * 2))
    optimizer = torch.optim.Adam(model.parameters(), 0.0003)
    for epoch in range(4):
        loader.set_epoch(epoch)
        for batch in loader:
            errors = model(batch["photo"] / 255 - 0.5).view(-1, CHUNK, 2) - batch["action"]
            loss = (
                errors[~batch["action_is_pad"]].square().mean()
            )  # Actions past the episode's end do not count.
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        print(f"epoch {epoch}: loss {loss.item():.4f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
