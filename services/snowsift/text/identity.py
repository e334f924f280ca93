"""This module defines when two sentences are the same. Stored answers depend on it, so it never changes."""

import hashlib
import unicodedata

ID_BYTES = 16


def normalize(text: str) -> str:
    """Returns the text in NFC, with each run of white space as one space and none at the ends."""
    text = unicodedata.normalize("NFC", text)
    # The space is the only white space that is printable.
    return text.strip() if text.isprintable() and "  " not in text else " ".join(text.split())


def sentence_id(text: str) -> str:
    """Returns the first 128 bits of the SHA-256 of the normalized text, in hexadecimal."""
    return hashlib.sha256(normalize(text).encode()).digest()[:ID_BYTES].hex()
