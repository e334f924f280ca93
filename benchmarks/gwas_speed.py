"""The time and memory of `snowsift gwas train` and `extract` on all the articles."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks import gwas_data
from benchmarks.common import print_table


def run(data: Path) -> None:
    articles, count = (
        data / "gwas" / gwas_data.ARTICLES,
        len((data / "gwas" / "pmids.txt").read_text().split()),
    )
    tables = [f"--{role.replace('_', '-')}={data / 'gwas' / name}" for role, name in gwas_data.TABLES.items()]
    rows = []
    with tempfile.TemporaryDirectory() as home:
        for recipe in ("default", "paper"):
            seconds, memory = _measured(
                ["train", recipe, f"--recipe={recipe}", f"--articles={articles}", *tables], home
            )
            extracting, _ = _measured(["extract", recipe, str(articles)], home)
            rows.append([recipe, round(seconds), f"{memory / 1e9:.1f}", extracting / count])
    print_table(["Recipe", "Training, s", "Peak of all its processes, GB", "Extraction, s an article"], rows)


def _measured(arguments: Sequence[str], home: str) -> tuple[float, int]:
    start, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "snowsift", "gwas", *arguments]
    with psutil.Popen(
        command, env=os.environ | {"SNOWSIFT_HOME": home}, stdout=subprocess.DEVNULL
    ) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(True)]))
            time.sleep(0.1)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start, peak
