"""This module serves mutual TLS in front of Triton, which reads its own certificate only at start.

It passes bytes, and knows nothing of gRPC. So while Triton is down a connection fails, as one to Triton
itself would, and callers turn to another replica.
"""

import asyncio
import signal
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from snowsift.runtime import listening
from snowsift.runtime.rpc import tls

_CHUNK_BYTES = 1 << 18


def serve(listen: str, mtls_folder: Path, unix_socket: Path, ready: Callable[[], None]) -> None:
    """Joins each caller that shows the services' certificate to the socket, until SIGTERM or SIGINT."""
    context, listener = tls.mutual_context(mtls_folder), listening.bind(listen, "The proxy")

    async def run() -> None:
        stopping = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stopping.set)
        with closing(await asyncio.start_server(partial(_join, unix_socket), sock=listener, ssl=context)):
            ready()
            await stopping.wait()

    asyncio.run(run())


async def _join(unix_socket: Path, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(OSError, asyncio.CancelledError):
        inner_reader, inner_writer = await asyncio.open_unix_connection(unix_socket)
        await asyncio.gather(_copy(reader, inner_writer), _copy(inner_reader, writer))


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(OSError):
        while chunk := await reader.read(_CHUNK_BYTES):
            writer.write(chunk)
            await writer.drain()
