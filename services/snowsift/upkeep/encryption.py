"""This module streams bytes into and out of the format of age (age-encryption.org/v1)."""

import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import pyrage

from snowsift.errors import InvalidArgument, os_errors_as

_BUFFER = 1 << 20


def recipients(given: Sequence[str]) -> list[Any]:
    """Parses public keys. Each text is one, several with commas, or the name of a file that lists them."""
    found: list[Any] = []
    for text in given:
        if not text.lstrip().startswith(("age1", "ssh-", "AGE-")):
            with os_errors_as(InvalidArgument, "A recipient is no key of age or SSH, and no file of them"):
                text = Path(text).read_text("ascii", "replace")
        keys = [key.strip() for line in _lines(text) for key in re.split(r",\s*(?=age1|ssh-)", line)]
        # A file without keys must not lead to a backup that is not encrypted.
        found += map(_recipient, keys or [""])
    return found


def identities(text: str) -> list[Any]:
    """Parses the private keys that `age-keygen` writes, or an SSH key without a password."""
    with suppress(pyrage.IdentityError):
        if "PRIVATE KEY-----" in text:
            return [pyrage.ssh.Identity.from_buffer(f"{text.strip()}\n".encode())]
        if keys := [pyrage.x25519.Identity.from_str(line) for line in _lines(text)]:
            return keys
    raise InvalidArgument("The identity must be what `age-keygen` writes, or an SSH key without a password.")


@contextmanager
def encrypting(file: IO[bytes], to: Sequence[Any]) -> Iterator[IO[bytes]]:
    """Gives a stream. What is written to it reaches the file only encrypted."""
    read_end, write_end = os.pipe()
    target = _Watching(file)

    def encrypt() -> None:
        with os.fdopen(read_end, "rb", _BUFFER) as plain:
            pyrage.encrypt_io(plain, target, to)

    with ThreadPoolExecutor(1) as thread:
        encrypted = thread.submit(encrypt)
        with suppress(BrokenPipeError), os.fdopen(write_end, "wb", _BUFFER) as plain:
            yield plain
    if target.error:
        raise target.error
    encrypted.result()


@contextmanager
def decrypting(file: IO[bytes], keys: Sequence[Any]) -> Iterator[IO[bytes]]:
    """Gives a stream of the file's plain bytes. Any change to the file raises an error by the block's end."""
    read_end, write_end = os.pipe()

    def decrypt() -> None:
        with suppress(BrokenPipeError), os.fdopen(write_end, "wb", _BUFFER) as plain:
            target = _Watching(plain)
            try:
                pyrage.decrypt_io(file, target, keys)
            except (pyrage.DecryptError, OSError) as error:
                failures.append("" if target.error else str(error))

    failures: list[str] = []
    try:
        with ThreadPoolExecutor(1) as thread, os.fdopen(read_end, "rb", _BUFFER) as plain:
            decrypted = thread.submit(decrypt)
            yield plain
            while plain.read(_BUFFER):
                pass
        decrypted.result()
    finally:
        # A stream that breaks off makes its reader fail too, but this is the cause.
        if any("No matching keys" in failure for failure in failures):
            raise InvalidArgument("The backup was not encrypted to this identity.") from None
        if any(failures):
            raise InvalidArgument("The encrypted backup is damaged or cut short. Use another.") from None


class _Watching:
    """A _Watching passes writes on, and keeps their error, which pyrage would turn into text or drop."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.error: OSError | None = None

    def write(self, data: bytes) -> int:
        try:
            return self._file.write(data)
        except OSError as error:
            self.error = error
            raise

    def flush(self) -> None:
        pass


def _recipient(key: str) -> Any:
    try:
        return (pyrage.ssh if key.startswith("ssh-") else pyrage.x25519).Recipient.from_str(key)
    except pyrage.RecipientError:
        # The text is not repeated, since it may be a private key.
        raise InvalidArgument(
            "A recipient must be a public key: age1… as `age-keygen -y` prints it, ssh-ed25519 or ssh-rsa. "
            "Plugins' and post-quantum keys are not supported."
        ) from None


def _lines(text: str) -> list[str]:
    return [line for line in map(str.strip, text.splitlines()) if line and not line.startswith("#")]
