"""This module serves MLLP from a thread. A connection's messages are stored and answered one at a time."""

import asyncio
import logging
import socket
import ssl
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import IO

from hl7.mllp import HL7StreamReader, HL7StreamWriter, InvalidBlockError, start_hl7_server
from hl7.mllp.streams import CARRIAGE_RETURN, END_BLOCK, START_BLOCK

from snowsift.client import Client
from snowsift.errors import InvalidArgument
from snowsift.limits import MAX_MLLP_BYTES
from snowsift.mllp import senders
from snowsift.mllp.acknowledgements import HEADER_BYTES, Result, acknowledgement
from snowsift.mllp.handler import MessageHandler
from snowsift.runtime import listening
from snowsift.runtime.rpc import tls
from snowsift.runtime.settings import Settings
from snowsift.runtime.telemetry import metrics

THREADS = 8
FRAME_SECONDS = 300
"""A message must arrive within this long of its first byte. Between messages a connection may rest."""
STRANGER_SECONDS = 10
_IN_MEMORY_BYTES = 1 << 20
_END = END_BLOCK + CARRIAGE_RETURN
_BETWEEN_FRAMES = b"\r\n\t \0"
_NOT_MLLP = Result("AR", "A message must stand between the bytes 0B and 1C 0D. Set the sender to MLLP.")
_TOO_LARGE = Result("AE", f"The message is larger than the limit of {MAX_MLLP_BYTES >> 20} MiB.")
_log = logging.getLogger("snowsift")


class MllpListener:
    """An MllpListener listens from the start, so that bad settings are refused before any service starts."""

    def __init__(self, settings: Settings) -> None:
        if not settings.mllp_senders:
            raise InvalidArgument("SNOWSIFT_MLLP_LISTEN needs the allowed senders in SNOWSIFT_MLLP_SENDERS.")
        self._settings, self._tls = settings, _tls_context(settings)
        listening.check(settings.mllp_listen, settings, has_tls=bool(self._tls))
        self._socket = listening.bind(settings.mllp_listen, "MLLP")
        # Senders keep a connection for months, and one whose sender has vanished must end.
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        self.address = f"{listening.split(settings.mllp_listen)[0]}:{self._socket.getsockname()[1]}"
        self._connections: set[HL7StreamWriter] = set()
        self._answering: set[HL7StreamWriter] = set()

    def start(self, connect: Callable[[str], Client]) -> None:
        """Starts to answer. `connect` returns a client that calls the services under a user's name."""
        self._handler, self._pool = MessageHandler(connect), ThreadPoolExecutor(THREADS, "mllp")
        self._loop, self._stopping = asyncio.new_event_loop(), asyncio.Event()
        self._thread = threading.Thread(target=self._run, name="mllp", daemon=True)
        self._thread.start()

    def stop(self, grace: float) -> None:
        """Takes no further message, and gives those that have arrived `grace` seconds to be answered."""
        self._loop.call_soon_threadsafe(self._stopping.set)
        self._thread.join(grace)
        self._pool.shutdown(wait=False, cancel_futures=True)

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve())

    async def _serve(self) -> None:
        server = await start_hl7_server(self._converse, sock=self._socket, ssl=self._tls)
        await self._stopping.wait()
        server.close()
        while self._connections:
            for writer in self._connections - self._answering:
                writer.close()
            await asyncio.sleep(0.05)

    async def _converse(self, reader: HL7StreamReader, writer: HL7StreamWriter) -> None:
        # A connection may break at any point. Whatever was not acknowledged, its sender sends again.
        with suppress(OSError, EOFError):
            try:
                host = (writer.get_extra_info("peername") or ["0.0.0.0"])[0]
                certificate = writer.get_extra_info("peercert")
                if not (allowed := senders.of_connection(self._settings.mllp_senders, host, certificate)):
                    shown = "its certificate" if certificate else "no certificate"
                    await _turn_away(reader, writer, f"No sender is allowed from {host} with {shown}.")
                elif len(self._connections) >= self._settings.max_calls:
                    await _turn_away(reader, writer, "Not stored. Snowsift has too many connections.")
                else:
                    self._connections.add(writer)
                    while not self._stopping.is_set():
                        await self._answer_next(reader, writer, allowed)
            except InvalidBlockError:
                await _reply(writer, b"", _NOT_MLLP)
            finally:
                self._connections.discard(writer)
                writer.close()

    async def _answer_next(
        self, reader: HL7StreamReader, writer: HL7StreamWriter, allowed: senders.Senders
    ) -> None:
        with tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES) as file:
            is_whole = await _read_frame(reader, file, MAX_MLLP_BYTES)
            head = file.read(HEADER_BYTES)
            self._answering.add(writer)
            try:
                result = _TOO_LARGE
                if is_whole:
                    result = await self._loop.run_in_executor(
                        self._pool, lambda: self._handler.take(head + file.read(), allowed)
                    )
                await _reply(writer, head, result)
            finally:
                self._answering.discard(writer)


async def _turn_away(reader: HL7StreamReader, writer: HL7StreamWriter, cause: str) -> None:
    """Answers a connection's first message with AR, and keeps only its header."""
    with tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES) as file:
        async with asyncio.timeout(STRANGER_SECONDS):
            await _read_frame(reader, file, HEADER_BYTES)
            _log.warning("An MLLP connection was refused. %s", cause)
            metrics.MESSAGES.total.labels("", "AR").inc()
            await _reply(writer, file.read(), Result("AR", cause))


async def _reply(writer: HL7StreamWriter, head: bytes, result: Result) -> None:
    writer.writeblock(acknowledgement(head, result))
    await writer.drain()


async def _read_frame(reader: HL7StreamReader, file: IO[bytes], limit: int) -> bool:
    """Copies the next frame into the file, up to the limit, and returns whether that is all of it.

    The library's `readblock` holds a frame in memory, loses one that follows a stray line end, and drops the
    header of one that is too large, which its ACK needs.
    """
    while (byte := await reader.readexactly(1)) != START_BLOCK:
        # To skip more would let a web page wrap a frame in an HTTP request from an allowed machine.
        if byte not in _BETWEEN_FRAMES:
            raise InvalidBlockError
    size, has_ended = 0, False
    async with asyncio.timeout(FRAME_SECONDS):
        while not has_ended:
            try:
                piece, has_ended = (await reader.readuntil(_END))[: -len(_END)], True
            except asyncio.LimitOverrunError as overrun:
                piece = await reader.readexactly(overrun.consumed)
            file.write(piece[: max(0, limit - size)])
            size += len(piece)
    file.seek(0)
    return size <= limit


def _tls_context(settings: Settings) -> ssl.SSLContext | None:
    folder, authority = settings.tls_folder, settings.mllp_client_ca
    if any(sender.certificate for sender in settings.mllp_senders.values()) and not (folder and authority):
        raise InvalidArgument(
            "A sender with a certificate needs SNOWSIFT_TLS_FOLDER and SNOWSIFT_MLLP_CLIENT_CA."
        )
    # A sender that is known by its address needs no certificate.
    return tls.server_context(folder, authority) if folder else None
