"""`python -m deploy.conda FOLDER SPEC...` installs packages from conda-forge.

It is a process of its own, which leaves at once: rattler's threads can crash a Python that is shutting down.
"""

import asyncio
import os
import sys

import rattler


async def install(prefix: str, *specs: str) -> None:
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(install(*sys.argv[1:]))
    os._exit(0)
