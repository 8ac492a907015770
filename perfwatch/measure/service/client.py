"""HTTP to one port of the loopback address, timed by the kernel.

h11 only writes and parses, so it knows no proxy or redirect, and none of its time is on the clock.
That runs from the sending of the first byte until the last one reaches the socket, however much
later this process gets a core to read it.
"""

import select
import socket
import string
import struct
import sys
import time
from dataclasses import dataclass
from urllib.parse import quote

import h11

from perfwatch.config.requests import Request

LOOPBACK = "127.0.0.1"
# From asm-generic/socket.h.
_SO_TIMESTAMPNS = 35
_TIMESPEC = struct.Struct("ll")
_CHUNK_BYTES = 1 << 16
_SHOWN_BYTES = 300
# A server may stop sending some time before it closes its socket.
_RESET_WITHIN_MS = 2000


@dataclass(frozen=True)
class Answer:
    status: int
    seconds: float
    # Of the body.
    size: int
    start: bytes


class _Unread(OSError):
    """The server had given up a connection that was kept, and did not read the request."""


class Client:
    """It keeps its connection for as long as the server does."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._socket: socket.socket | None = None
        self._http = h11.Connection(h11.CLIENT)
        self._answer_began = False
        # The kernel stamps packets only while some socket asks for it, and is slow to switch.
        self._keeps_stamps_on = _stamping_socket()

    def close(self) -> None:
        self._hang_up()
        self._keeps_stamps_on.close()

    def ask(self, request: Request, timeout_s: float) -> Answer:
        """Raises OSError, of which TimeoutError is one."""
        try:
            return self._exchange(request, timeout_s)
        except _Unread:
            return self._exchange(request, timeout_s)

    def _exchange(self, request: Request, timeout_s: float) -> Answer:
        deadline, kept = time.monotonic() + timeout_s, self._socket
        self._answer_began = False
        try:
            link = self._connection(timeout_s)
            message = self._written(request)
            link.settimeout(timeout_s)
            sent_ns = time.time_ns()
            link.sendall(message)
            return self._read(link, sent_ns, deadline)
        except (ConnectionResetError, BrokenPipeError) as error:
            if self._socket is kept and not self._answer_began:
                raise _Unread from error
            raise
        except h11.RemoteProtocolError as error:
            cut_off = self._http.trailing_data[1]
            if cut_off and link is kept and not self._answer_began and _is_reset(link):
                raise _Unread from error
            raise OSError(
                "it closed the connection" if cut_off else f"not HTTP: {error}"
            ) from error
        finally:
            # At once, since a server may wait for that before it serves anyone else.
            if self._socket and set(self._http.states.values()) != {h11.DONE}:
                self._hang_up()

    def _connection(self, timeout_s: float) -> socket.socket:
        # An idle connection can be read only if the server has closed it.
        if self._socket and not select.select([self._socket], [], [], 0)[0]:
            self._http.start_next_cycle()
            return self._socket
        self._hang_up()
        self._socket, self._http = _stamping_socket(), h11.Connection(h11.CLIENT)
        self._socket.settimeout(timeout_s)
        self._socket.connect((LOOPBACK, self._port))
        return self._socket

    def _written(self, request: Request) -> bytes:
        body = (request.json_body or request.body or "").encode()
        headers = {"host": f"{LOOPBACK}:{self._port}", "user-agent": "perfwatch", "accept": "*/*"}
        if request.json_body:
            headers["content-type"] = "application/json"
        if body or request.method in ("POST", "PUT", "PATCH"):
            headers["content-length"] = str(len(body))
        headers |= {name.lower(): value for name, value in request.headers.items()}
        head = h11.Request(
            method=request.method,
            target=quote(request.path, safe=string.punctuation),
            headers=[(name.title().encode(), value.encode()) for name, value in headers.items()],
        )
        events = (head, h11.Data(body), h11.EndOfMessage())
        return b"".join(self._http.send(event) or b"" for event in events)

    def _read(self, link: socket.socket, sent_ns: int, deadline: float) -> Answer:
        status, size, start, arrived_ns = 0, 0, b"", sent_ns
        while not isinstance(event := self._http.next_event(), h11.EndOfMessage):
            if isinstance(event, h11.Response):
                status = event.status_code
            elif isinstance(event, h11.Data):
                size += len(event.data)
                start += event.data[: _SHOWN_BYTES - len(start)]
            elif event is h11.NEED_DATA:
                if (left_s := deadline - time.monotonic()) <= 0:
                    raise TimeoutError
                link.settimeout(left_s)
                data, stamps, _, _ = link.recvmsg(_CHUNK_BYTES, socket.CMSG_SPACE(_TIMESPEC.size))
                if data:
                    self._answer_began = True
                    arrived_ns = _nanoseconds(stamps[0][2]) if stamps else time.time_ns()
                self._http.receive_data(data)
            elif not isinstance(event, h11.InformationalResponse):
                raise OSError("it switched to another protocol")
        return Answer(status, (arrived_ns - sent_ns) / 1e9, size, start)

    def _hang_up(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket = None


def _stamping_socket() -> socket.socket:
    link = socket.socket()
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if sys.platform == "linux":
        link.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMPNS, 1)
    return link


def _is_reset(link: socket.socket) -> bool:
    """Only data that was never read causes a reset. A server that read it and hung up crashed."""
    poll = select.poll()
    poll.register(link, select.POLLHUP)
    return bool(poll.poll(_RESET_WITHIN_MS))


def _nanoseconds(timespec: bytes) -> int:
    seconds, nanoseconds = _TIMESPEC.unpack(timespec)
    return int(seconds * 10**9 + nanoseconds)
