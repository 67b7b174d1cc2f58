"""A Python function on threads, a few batches ahead."""

import atexit
import os
import queue
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any

from . import _native
from ._errors import Error

# How long the interpreter's exit waits for calls that are under way. Some libraries abort if it cuts them off.
EXIT_SECONDS = 0.5

running: "weakref.WeakKeyDictionary[threading.Thread, queue.SimpleQueue[Any]]" = weakref.WeakKeyDictionary()
is_exiting = threading.Event()


@atexit.register
def stop_threads() -> None:
    is_exiting.set()
    threads, end = dict(running), time.monotonic() + EXIT_SECONDS
    for calls in threads.values():
        calls.put(None)
    for thread in threads:
        thread.join(max(end - time.monotonic(), 0))


def work(calls: "queue.SimpleQueue[Any]", function: Callable[[Any, list[int]], Any]) -> None:
    while (call := calls.get()) is not None and not is_exiting.is_set():
        result, batch, seeds = call
        if result.set_running_or_notify_cancel():
            try:
                result.set_result(function(batch, seeds))
            except BaseException as error:
                result.set_exception(error)
        del call, result, batch
    calls.put(None)


def close(calls: "queue.SimpleQueue[Any]", ahead: "deque[tuple[str, Future[Any]]]") -> None:
    while ahead:
        ahead.popleft()[1].cancel()
    calls.put(None)


class Mapped(Iterator[Any]):
    """The results of `function` in order. `ThreadPoolExecutor` would hold up Ctrl-C until a slow call ends."""

    def __init__(
        self, batches: _native.Batches, function: Callable[[Any, list[int]], Any], seeds: int, threads: int
    ) -> None:
        self.batches, self.seeds, self.threads = batches, seeds, threads
        self.calls: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.ahead: deque[tuple[str, Future[Any]]] = deque()  # Each with the position before it.
        self.failed_at: str | None = None
        self.close = weakref.finalize(self, close, self.calls, self.ahead)
        self.process = os.getpid()
        for _ in range(threads):
            thread = threading.Thread(target=work, args=(self.calls, function), name="dtype-map", daemon=True)
            running[thread] = self.calls
            thread.start()

    def position(self) -> str:
        return self.failed_at or (self.ahead[0][0] if self.ahead else self.batches.position())

    def bad_rows(self) -> list[Error]:
        return self.batches.bad_rows()

    def __length_hint__(self) -> int:
        return 0 if self.failed_at else len(self.ahead) + self.batches.__length_hint__()

    def __next__(self) -> Any:
        if self.process != os.getpid():
            raise Error("this iterator was begun before the process forked; make a new one")
        while not self.failed_at and len(self.ahead) <= self.threads and self.batches.__length_hint__():
            position, seeds, result = self.batches.position(), self.batches.seeds(self.seeds), Future[Any]()
            try:
                self.calls.put((result, next(self.batches), seeds))
            except Error as error:
                result.set_exception(error)
            self.ahead.append((position, result))
        if not self.ahead:
            self.close()
            raise StopIteration
        if failure := self.ahead[0][1].exception():
            self.failed_at = self.ahead[0][0]
            self.close()
            # A `StopIteration` would end the epoch as if it were whole.
            raise (
                Error("the function raised StopIteration", "callback")
                if isinstance(failure, StopIteration)
                else failure
            )
        return self.ahead.popleft()[1].result()
