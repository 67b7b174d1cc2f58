"""Trains a tiny language model on two corpora that are mixed and packed.

python train_tokens.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import torch

import dtype as dt

VOCABULARY, CONTEXT = 64, 128


def record(folder: Path, documents: int, words: range) -> None:
    """Each document counts through `words` from a random start."""
    random = np.random.default_rng(0)
    starts, lengths = random.integers(0, len(words), documents), random.integers(5, 200, documents)
    counts = (start + np.arange(length) for start, length in zip(starts, lengths, strict=True))
    dt.write(folder, {"tokens": [(words.start + count % len(words)).astype(np.uint16) for count in counts]})


def main(folder: Path) -> None:
    record(folder / "web", 2000, range(40))
    record(folder / "code", 100, range(40, VOCABULARY))
    mixed = dt.mix([(dt.open(folder / "web"), 0.7), (dt.open(folder / "code"), 0.3)], rows=500)
    loader = mixed.pack("tokens", CONTEXT).cast("tokens", np.int64).shuffle(7).batches(8, format="torch")

    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Embedding(VOCABULARY, 32), torch.nn.Linear(32, VOCABULARY))
    optimizer = torch.optim.Adam(model.parameters(), 0.003)
    for epoch in range(4):
        loader.set_epoch(epoch)
        for batch in loader:
            tokens, segments = batch["tokens"], batch["tokens_segments"]
            # A token is predicted only from its own document, and padding never.
            counts = (segments[:, 1:] == segments[:, :-1]) & (segments[:, 1:] > 0)
            loss = torch.nn.functional.cross_entropy(model(tokens[:, :-1])[counts], tokens[:, 1:][counts])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        print(f"epoch {epoch}: loss {loss.item():.4f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
