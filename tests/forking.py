"""Runs a `snowsift` command in a fork of a process that has done its imports, which are most of its time."""

import gc
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

_CONTEXT = multiprocessing.get_context("forkserver")
# None of these starts a thread. The command's own modules are left out, since they look at the terminal.
_CONTEXT.set_forkserver_preload(
    [
        *("snowsift.cli", "snowsift.app", "snowsift.client"),
        *("alembic.command", "pytest", "rich.progress", "sklearn.linear_model", "typer"),
    ]
)


def run(arguments, environment, folder, keys):
    """Returns the finished command, which has read `keys` as its input."""
    with tempfile.TemporaryDirectory() as scratch:
        streams = [Path(scratch, name) for name in ("input", "output", "errors")]
        for path, text in zip(streams, (keys, "", ""), strict=True):
            path.write_text(text)
        process = _CONTEXT.Process(target=_main, args=(arguments, environment, folder, streams))
        process.start()
        try:
            process.join()
        finally:
            process.kill()
        return subprocess.CompletedProcess(arguments, process.exitcode, *map(Path.read_text, streams[1:]))


def _main(arguments, environment, folder, streams):
    gc.freeze()
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND if number else os.O_RDONLY), number)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv, sys.stdin, tempfile.tempdir = ["snowsift", *arguments], os.fdopen(0, closefd=False), None
    from snowsift.cli.main import main

    main()
