"""This module chooses the back end that runs the encoder, and imports only that one."""

from pathlib import Path

from snowsift.embedding.encoder import Encoder
from snowsift.runtime.rpc.tls import Trust


def open_encoder(
    model: str,
    cache: Path,
    *,
    threads: int,
    triton_url: str = "",
    exact: bool = False,
    trust: Trust | None = None,
) -> Encoder:
    """Returns an encoder that loads on first use.

    With `triton_url`, the server's model is the one that counts.
    """
    if triton_url:
        from snowsift.embedding.triton import TritonEncoder

        return TritonEncoder(triton_url, trust)

    from snowsift.embedding.local import LocalEncoder

    return LocalEncoder(model, cache, threads=threads, exact=exact)
