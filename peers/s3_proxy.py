"""A loopback proxy that delays, counts and breaks HTTP requests. Needs Linux.

Answers move by `splice`, so that it costs next to nothing a byte.
"""

import fcntl
import os
import re
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from threading import Thread

from s3_server import HOST

CHUNK = 1 << 20


class Fault(Enum):
    CUT = auto()  # Closes the connection in the middle of the request.
    REFUSE = auto()  # Answers 403 and quotes the request, as S3 does when a signature is wrong.
    HIDE_SUCCESS = auto()  # Has the request carried out, and answers 403 all the same.
    UNAVAILABLE = auto()  # Answers 503.
    STALL = auto()  # Never answers.
    BREAK_OFF = auto()  # Answers 200, and closes the connection in the middle of the body.


@dataclass
class Proxy:
    port: int
    upstream: int
    delay: float = 0  # Seconds, added to each request.
    fault: Callable[[str], Fault | None] = lambda request: None  # Gets a request's first line.
    requests: list[str] = field(default_factory=list)
    answered: list[int] = field(default_factory=list)  # Counts of bytes.

    def accept(self, listener: socket.socket) -> None:
        with suppress(OSError):
            while True:
                Thread(target=self.relay_requests, args=[listener.accept()[0]], daemon=True).start()

    def connect(self) -> socket.socket:
        return socket.create_connection((HOST, self.upstream))

    def relay_requests(self, client: socket.socket) -> None:
        with client, self.connect() as server, client.makefile("rb") as incoming:
            for end in client, server:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            answers = Thread(target=self.relay_answers, args=[server, client], daemon=True)
            answers.start()
            with suppress(OSError):
                while head := b"".join(iter(lambda: incoming.readline().removeprefix(b"\r\n"), b"")):
                    length = re.search(rb"(?im)^content-length: *(\d+)", head)
                    if not self.relay(head, incoming.read(int(length[1]) if length else 0), client, server):
                        break
            with suppress(OSError):
                server.shutdown(socket.SHUT_RDWR)
            answers.join()

    def relay(self, head: bytes, body: bytes, client: socket.socket, server: socket.socket) -> bool:
        """Passes one request on, and tells whether the connection stays open."""
        self.requests.append(line := head.decode().splitlines()[0])
        time.sleep(self.delay)
        request, fault = head + b"\r\n" + body, self.fault(line)
        if fault in (None, Fault.CUT):
            server.sendall(request[: len(request) // 2] if fault else request)
            return fault is None
        if fault is Fault.STALL:
            return bool(client.recv(1))
        if fault in (Fault.UNAVAILABLE, Fault.BREAK_OFF):
            status = b"503 Slow Down" if fault is Fault.UNAVAILABLE else b"200 OK"
            length = 0 if fault is Fault.UNAVAILABLE else 99
            client.sendall(
                b"HTTP/1.1 %s\r\nConnection: close\r\nContent-Length: %d\r\n\r\n" % (status, length)
            )
            return False
        if fault is Fault.HIDE_SUCCESS:
            with self.connect() as aside:
                aside.sendall(request)
                aside.recv(1)
        error = b"<Error><Code>AccessDenied</Code><Request>%s</Request></Error>" % head
        status = b"HTTP/1.1 403 Forbidden\r\nConnection: close\r\nContent-Length: %d\r\n\r\n" % len(error)
        client.sendall(status + (b"" if line.startswith("HEAD") else error))
        return False

    def relay_answers(self, server: socket.socket, client: socket.socket) -> None:
        out_of_pipe, into_pipe = os.pipe()
        with suppress(OSError):
            fcntl.fcntl(into_pipe, fcntl.F_SETPIPE_SZ, CHUNK // 4)
        with suppress(OSError):
            while count := os.splice(server.fileno(), into_pipe, CHUNK):
                self.answered.append(count)
                while count:
                    count -= os.splice(out_of_pipe, client.fileno(), count)
            client.shutdown(socket.SHUT_RDWR)
        os.close(out_of_pipe)
        os.close(into_pipe)


@contextmanager
def start(upstream: int) -> Iterator[Proxy]:
    """Keeps a proxy running in front of the loopback port `upstream`."""
    with socket.create_server((HOST, 0), backlog=1024) as listener:
        proxy = Proxy(listener.getsockname()[1], upstream)
        Thread(target=proxy.accept, args=[listener], daemon=True).start()
        try:
            yield proxy
        finally:
            listener.shutdown(socket.SHUT_RDWR)
