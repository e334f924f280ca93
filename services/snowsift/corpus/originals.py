"""Checks the stored files of documents against their hashes."""

import hashlib

from snowsift.common.errors import NotFound
from snowsift.common.runtime.blobs import Blobs


def is_intact(blobs: Blobs, key: str, sha256: str) -> bool:
    """Returns whether the blob exists and has the bytes that were imported."""
    digest = hashlib.sha256()
    try:
        for chunk in blobs.chunks(key):
            digest.update(chunk)
    except NotFound:
        return False
    return digest.hexdigest() == sha256
