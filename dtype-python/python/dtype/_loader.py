"""The batches of a training job, epoch after epoch."""

import copy
import json
import os
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from . import _native, _torch
from ._errors import Error
from ._formats import Format, prepared
from ._mapped import Mapped

if TYPE_CHECKING:
    from ._selection import Selection

B = TypeVar("B")
U = TypeVar("U")


class Loader(_torch.IterableDataset, Generic[B]):
    """Batches that are read ahead on dtype's own threads. Each `for` over it is one epoch.

    It is an `IterableDataset`: give a `DataLoader` `batch_size=None`. Workers are not needed, and only slow it
    down; with them, each gives a part of the same batches.
    """

    def __init__(
        self, selection: "Selection[Any]", size: int, format: Format, pad: Mapping[str, Any]
    ) -> None:
        self._selection, self._size, self._format, self._pad = selection, size, format, list(pad.items())
        self._functions: list[Callable[[Any, int], Any]] = []
        self._threads = 0
        self._own_epoch = selection._epoch
        self._shared: Any = None  # For a DataLoader's workers: the epoch, and whether they have begun it.
        self._process = os.getpid()
        self._resume: dict[str, Any] | None = None  # Where the next `for` starts.
        self._running: Any = None  # The latest iterator, and in a worker where it started.
        self._start(None)

    @property
    def epoch(self) -> int:
        """The epoch that a `for` gives."""
        return self._own_epoch if self._shared is None else int(self._shared[0])

    def set_epoch(self, epoch: int) -> None:
        """Picks the epoch, each of which has its own shuffled order. It also reaches persistent workers."""
        if epoch != self.epoch:
            self._resume = self._running = None
        if self._process != os.getpid():
            self._shared = None
        elif self._shared is not None and epoch != self.epoch:
            self._shared[:] = epoch, False
        self._own_epoch = epoch

    @property
    def bad_rows(self) -> list[Error]:
        """Why each row that `skip_bad_rows` has left out of the latest `for` is bad, with its file and row."""
        return [] if self._running is None else list(self._running[0].bad_rows())

    def par_map(self, function: Callable[[B, int], U], *, threads: int | None = None) -> "Loader[U]":
        """A loader of `function(batch, seed)`, which runs ahead on `threads` threads; by default one a core.

        The seed is another for each batch, rank and epoch, and the same again after a resume. The threads run at
        once only while the function releases the GIL, as NumPy, OpenCV and PyTorch do.
        """
        mapped: Any = copy.copy(self)
        mapped._functions = [*self._functions, function]
        mapped._threads = max(threads or os.cpu_count() or 1, 1)
        return mapped  # type: ignore[no-any-return]

    def __len__(self) -> int:
        """The batches of a whole epoch on this rank, which are as many on every rank."""
        return self._start(None)[0].__length_hint__()

    def __iter__(self) -> Iterator[B]:
        if not self._selection._is_sharded:
            _torch.warn_if_distributed()
        state, self._resume = self._resume, None
        state = state if state is not None and self._epoch_of(state) == self.epoch else None
        worker = self._selection._worker_part()
        if worker is not None and self._shared is not None:
            self._shared[1] = True
        batches, convert = self._start(state, worker)
        items: Any = batches
        if self._functions:
            items = Mapped(
                batches, partial(apply, convert, self._functions), len(self._functions), self._threads
            )
        origin = None
        if worker is not None:
            origin = state or json.loads(self._start(None)[0].position())
            origin = origin, worker, origin.get("worker", [0])[-1] + batches.__length_hint__()
        self._running = items, origin
        return items if self._functions or convert is None else map(convert, batches)

    def _start(
        self, state: dict[str, Any] | None, worker: tuple[int, int] | None = None
    ) -> tuple[_native.Batches, Any]:
        epoch = self.epoch if state is None else self._epoch_of(state)
        reader, convert = prepared(self._selection._reader.epoch(epoch), self._format)
        *part, taken = (state or {}).get("worker", [*(worker or (0, 1)), 0])
        if tuple(part) != (worker or (0, 1)):
            raise Error(
                f"the state is that of worker {part[0]} of {part[1]}, and only that worker can resume it"
            )
        resume = None if state is None else json.dumps(state), worker or (0, 1), taken
        batches = reader.batches(self._size, self._pad, resume)
        if state and "worker" in state and layout(state) != layout(json.loads(batches.position())):
            raise Error(
                "the state is that of a DataLoader's worker, so the ranks and the batch size cannot change"
            )
        return batches, convert

    @staticmethod
    def _epoch_of(state: dict[str, Any]) -> int:
        return _native.epoch_of(json.dumps(state))

    def state_dict(self) -> dict[str, Any]:
        """The place after the last batch that was taken. It is plain JSON, which Rust reads as a `Position`."""
        if self._resume is not None:
            return copy.deepcopy(self._resume)
        if self._running is None and self._shared is not None and self._shared[1] and _torch.worker() is None:
            raise Error(
                "the batches were taken in a DataLoader's workers; use torchdata's `StatefulDataLoader`, or no workers"
            )
        items, origin = self._running or (self._start(None)[0], None)
        if origin is None:
            return dict(json.loads(items.position()))
        state, worker, count = origin
        return {**state, "worker": [*worker, count - items.__length_hint__()]}

    def load_state_dict(self, state: Mapping[str, Any]) -> Self:
        """Has the next `for` give the rest of that epoch, without reading what came before.

        The state of any one rank will do for all, also with another number of ranks or another batch size.

        Raises:
            Error: If the state was taken on other data or with other settings.
        """
        state = copy.deepcopy(dict(state))
        is_over = not self._start(state, self._selection._worker_part())[0].__length_hint__()
        # A job that has moved on to the next epoch already stays there.
        if not is_over or self._epoch_of(state) >= self.epoch:
            if self._epoch_of(state) != self.epoch:
                self.set_epoch(self._epoch_of(state))
            self._resume, self._running = state, None
        return self

    def _meet_torch(self) -> None:
        if self._shared is None and self._process == os.getpid():
            from multiprocessing.sharedctypes import RawArray

            self._shared = RawArray("Q", [self._own_epoch, False])

    def __getstate__(self) -> dict[str, Any]:
        from multiprocessing.context import get_spawning_popen

        if get_spawning_popen() is not None:
            return vars(self) | {"_running": None}
        return vars(self) | {
            "_running": None,
            "_shared": None,
            "_own_epoch": self.epoch,
            "_process": os.getpid(),
        }

    def __repr__(self) -> str:
        return f"Loader({len(self):,} batches of {self._size}, epoch {self.epoch}, format {self._format})"


def layout(state: dict[str, Any]) -> Any:
    return state["settings"] | {"rank": None}


def apply(convert: Any, functions: list[Callable[[Any, int], Any]], batch: Any, seeds: list[int]) -> Any:
    batch = convert(batch) if convert else batch
    for index, function in enumerate(functions):
        batch = function(batch, seeds[index])
    return batch
