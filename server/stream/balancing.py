"""Gives each new stream to the worker that has the fewest. Linux only.

The workers accept from one socket, and whichever wakes first takes the most. So a worker that gets
a handshake may hand the connection on, with the bytes that it has read. In their shared folder each
has a Unix socket for that, and a file with its count of streams.
"""

import asyncio
import fcntl
import os
import socket
import struct
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from time import monotonic
from typing import Any, ClassVar

from uvicorn import Config
from uvicorn.server import ServerState

from handcue.server.stream.socket_protocol import SocketProtocol

# Until when a worker is known to take streams, and how many it has or has been sent.
_LOAD = struct.Struct("dq")
# One that hangs is passed over once it has missed a few beats.
_BEAT_S, _TRUSTED_S = 0.3, 1.5
_MOST_HANDSHAKE_BYTES = 2**16


class Balancer:
    def __init__(self, folder: Path, is_unavailable: Callable[[], bool]) -> None:
        self._descriptor = os.open(folder, os.O_RDONLY)
        # A socket's path may be only 107 bytes long.
        self._folder = Path(f"/proc/self/fd/{self._descriptor}")
        self._own = self._folder / f"{os.getpid()}.load"
        self._is_unavailable = is_unavailable
        self._adopted, self._adoptions = ServerState(), set[asyncio.Task[None]]()

    def place(self, descriptor: int, handshake: bytes) -> bool:
        """Count a new connection in. Returns whether it stays here; if not, just close it."""
        with self._locked():
            self._count(self._load, 0)
            # With no file left to open, it stays.
            with suppress(OSError):
                for file in sorted(self._folder.glob("*.load"), key=self._rank):
                    if file == self._own:
                        break
                    with file.open("r+b", buffering=0) as load:
                        if self._hand_over(file, descriptor, handshake):
                            self._count(load.fileno(), 1)
                            return False
            self._count(self._load, 1)
        return True

    def release(self) -> None:
        with self._locked():
            self._count(self._load, -1)

    @asynccontextmanager
    async def sharing(self, config: Config) -> AsyncIterator[None]:
        """For the application's lifespan. `config` serves the connections that are handed here."""
        loop = asyncio.get_running_loop()
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as inbox:
            with self._locked():
                self._own.with_suffix(".sock").unlink(missing_ok=True)
                inbox.bind(str(self._own.with_suffix(".sock")))
                inbox.listen(socket.SOMAXCONN)
                self._own.write_bytes(_LOAD.pack(monotonic() + _TRUSTED_S, 0))
            self._load = os.open(self._own, os.O_RDWR)
            BalancedProtocol.balancer = self
            loop.add_reader(inbox, self._take_over, inbox, config)
            beating = loop.create_task(self._beat())
            yield
            beating.cancel()
            loop.remove_reader(inbox)
        for connection in list(self._adopted.connections):
            connection.shutdown()

    @contextmanager
    def _locked(self) -> Iterator[None]:
        fcntl.flock(self._descriptor, fcntl.LOCK_EX)
        try:
            yield
        finally:
            fcntl.flock(self._descriptor, fcntl.LOCK_UN)

    def _rank(self, file: Path) -> tuple[bool, int, bool]:
        trusted_until, n_streams = _LOAD.unpack(file.read_bytes())
        return trusted_until < monotonic(), n_streams, file != self._own

    def _count(self, load: int, n_more: int) -> None:
        trusted_until, n_streams = _LOAD.unpack(os.pread(load, _LOAD.size, 0))
        if load == self._load:
            trusted_until = 0 if self._is_unavailable() else monotonic() + _TRUSTED_S
        os.pwrite(load, _LOAD.pack(trusted_until, n_streams + n_more), 0)

    async def _beat(self) -> None:
        while True:
            with self._locked():
                self._count(self._load, 0)
            await asyncio.sleep(_BEAT_S)

    def _hand_over(self, file: Path, descriptor: int, handshake: bytes) -> bool:
        if len(handshake) > _MOST_HANDSHAKE_BYTES:
            return False
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as link:
                link.setblocking(False)
                link.connect(str(file.with_suffix(".sock")))
                socket.send_fds(link, [handshake], [descriptor])
        except ConnectionRefusedError:
            # That worker has ended.
            file.unlink()
            return False
        except OSError:
            return False
        return True

    def _take_over(self, inbox: socket.socket, config: Config) -> None:
        handshake, descriptors = b"", list[int]()
        # The sender holds the lock until it has sent. With no file to spare, this is called again.
        with self._locked(), suppress(OSError), inbox.accept()[0] as link:
            handshake, descriptors, *_ = socket.recv_fds(link, _MOST_HANDSHAKE_BYTES, 1)
        if descriptors:
            adoption = asyncio.create_task(self._adopt(descriptors[0], handshake, config))
            self._adoptions.add(adoption)
            adoption.add_done_callback(self._adoptions.discard)
        elif handshake:
            self.release()

    async def _adopt(self, descriptor: int, handshake: bytes, config: Config) -> None:
        protocol = BalancedProtocol(config, self._adopted, {})
        protocol.is_counted = True
        connection = socket.socket(fileno=descriptor)
        await asyncio.get_running_loop().connect_accepted_socket(lambda: protocol, connection)
        protocol.data_received(handshake)


class BalancedProtocol(SocketProtocol):
    balancer: ClassVar[Balancer]
    is_counted = False

    def data_received(self, data: bytes) -> None:
        if not (self.is_counted or self.handshake_initiated):
            descriptor = self.transport.get_extra_info("socket").fileno()
            self.is_counted = self.balancer.place(descriptor, data)
            if not self.is_counted:
                self.transport.abort()
                return
        super().data_received(data)

    def on_task_complete(self, task: asyncio.Task[Any]) -> None:
        super().on_task_complete(task)
        self._count_out()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._count_out()

    def _count_out(self) -> None:
        if self.is_counted:
            self.is_counted = False
            self.balancer.release()
