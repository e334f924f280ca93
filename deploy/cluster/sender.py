"""Sends a folder through the intake queue as a hospital system would: with Celery alone."""

import json
import shutil
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from celery import Celery

RESEND_SECONDS = 30


def messages_for(folder: Path, inbox: Path, inbox_name: str, corpus: str) -> list[dict[str, Any]]:
    """Copies the files into the inbox. Each one's case is the folder that it lies in."""
    shutil.copytree(folder, inbox / corpus, dirs_exist_ok=True)
    return [
        {
            "version": 1,
            "corpus": corpus,
            "inbox": inbox_name,
            "path": f"{corpus}/{path.as_posix()}",
            "id": path.as_posix(),
            "revision": 1,
            "case": path.parent.name,
        }
        for path in sorted(file.relative_to(folder) for file in folder.rglob("*") if file.is_file())
    ]


def send(broker_url: str, messages: Sequence[Any]) -> None:
    with Celery(broker=broker_url, set_as_current=False) as celery:
        for message in messages:
            celery.send_task("snowsift.intake", [message])


def receipt(outbox: Path, message: dict[str, Any]) -> dict[str, Any]:
    """Returns a message's receipt, which is empty until the document is accepted."""
    path = outbox / message["corpus"] / f"{quote(message['id'], safe='')}.{message['revision']}.json"
    return json.loads(path.read_text()) if path.exists() else {}


def deliver(
    broker_url: str,
    outbox: Path,
    messages: Sequence[dict[str, Any]],
    progress: Callable[[int], None] = lambda done: None,
    patience: float = 600,
) -> list[dict[str, Any]]:
    """Sends each message until it has a receipt, and returns the receipts once every import has ended."""
    deadline, resend = time.monotonic() + patience, 0.0
    while time.monotonic() < deadline:
        receipts = [receipt(outbox, message) for message in messages]
        done = sum(reply.get("state") in ("STATE_IMPORTED", "STATE_FAILED") for reply in receipts)
        progress(done)
        if done == len(messages):
            return receipts
        if time.monotonic() > resend:
            send(
                broker_url, [message for message, reply in zip(messages, receipts, strict=True) if not reply]
            )
            resend = time.monotonic() + RESEND_SECONDS
        time.sleep(0.2)
    raise TimeoutError(f"Not every document was imported within {patience:g} seconds.")
