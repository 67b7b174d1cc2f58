"""Getting on with PyTorch's `DataLoader` and `torch.distributed`, without importing either."""

import sys
import warnings
from typing import Any


def worker() -> tuple[int, int] | None:
    """Which of how many workers of a `DataLoader` this process is."""
    data = sys.modules.get("torch.utils.data")
    found = data and data.get_worker_info()
    return (found.id, found.num_workers) if found else None


def warn_if_distributed() -> None:
    distributed = sys.modules.get("torch.distributed")
    if (
        distributed
        and distributed.is_available()
        and distributed.is_initialized()
        and distributed.get_world_size() > 1
    ):
        message = "torch.distributed is running, and without `shard(rank, world)` every rank reads all rows"
        warnings.warn(f"{message}; if that is meant, call `shard(0, 1)`", stacklevel=3)


class IterableDataset:
    """Counts as `torch.utils.data.IterableDataset` whenever that has been imported."""

    def _meet_torch(self) -> None:
        """Called when a `DataLoader` may be about to copy this object to its workers."""

    # `isinstance` looks here first, and that is the last moment to register.
    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        if theirs := getattr(sys.modules.get("torch.utils.data"), "IterableDataset", None):
            theirs.register(IterableDataset)
            self._meet_torch()
        return type(self)
