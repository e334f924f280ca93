"""Measures the peak memory of `ingest`, `text` and `predict` on files at and past the limits.

Each command is one embedded process. Run `python -m benchmarks.memory [CASE...]`.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from itertools import chain, repeat
from multiprocessing import get_context
from pathlib import Path

from benchmarks.common import print_table
from snowsift.client import Client
from snowsift.text.identity import sentence_id

SENTENCES = 599_000
MIB = 1024**2
COMMANDS = {"ingest": ["ingest", "charts"], "text": ["text"], "predict": ["predict", "unrecorded"]}
# One such character makes Python hold a whole text at four bytes a character.
WIDE = "\N{SLIGHTLY SMILING FACE}"
NOTES = [
    f"{start} {thing}."
    for start in ("There is no documentation of", "The nurse recorded", "We discussed")
    for thing in ("consent", "the fall", "the dose", "the wound", "the transfer", "the allergy")
]


def pulses(count: int, end: str) -> Iterable[str]:
    return (f"Pulse: {number}{end}" for number in range(count))


def prose(count: int, end: str) -> Iterable[str]:
    """Yields distinct sentences, of which 599,000 come close to the limit on text."""
    rest = "the nurse turned the patient, took a pulse and wrote it in the chart before the ward round"
    return (f"On day {number:06} {WIDE} {rest}.{end}" for number in range(count))


def padded(items: Iterable[str], padding: str) -> Iterable[str]:
    """Adds markup without text to each of 599,000 items, until they come close to the limit on markup."""
    return (item + padding * ((430 - len(item.encode())) // len(padding)) for item in items)


CASES: dict[str, Callable[[], Iterable[str]]] = {
    "lines-150k.txt": lambda: pulses(150_000, "\n"),
    "lines.txt": lambda: pulses(SENTENCES, "\n"),
    "paragraphs.txt": lambda: chain(pulses(SENTENCES, "\n\n"), repeat("--\n\n", 400_000)),
    "pages.txt": lambda: (line + "\f" * (n % 12 == 11) for n, line in enumerate(pulses(SENTENCES, "\n\n"))),
    "prose.txt": lambda: prose(SENTENCES, "\n\n"),
    "one-line.txt": lambda: prose(SENTENCES, " "),
    "cells.html": lambda: chain(
        [f"<html><body>{WIDE}<table>"],
        padded((f"<tr><td>Pulse:<td>{n}" for n in range(SENTENCES)), f'<i class="{"x" * 180}"></i>'),
    ),
    "paragraphs.rtf": lambda: chain(
        ["{\\rtf1 "], padded(pulses(SENTENCES, "\\par"), "{\\*\\x " + "x" * 400 + "}"), "}"
    ),
    "paragraphs.docx": lambda: chain(
        ["<document>"],
        padded((f"<p><t>{each}</t></p>" for each in pulses(SENTENCES, "")), f'<x a="{"x" * 380}"/>'),
        ["</document>"],
    ),
    "cell.csv": lambda: chain(['text\n"'], pulses(SENTENCES, "\n\n"), ['"\n']),
    "past-lines.txt": lambda: repeat("Pulse: 72\n", 2 * MIB),
    "past-sentences.txt": lambda: repeat("Go home. " * 1024, 7000),
    "past-lines.html": lambda: chain(["<html>"], repeat("<p>ab" * 1024, 50_000)),
}


def write(path: Path, pieces: Iterable[str]) -> None:
    if path.suffix != ".docx":
        with path.open("wb") as file:
            file.writelines(map(str.encode, pieces))
        return
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("[Content_Types].xml", "<Types/>")
        with archive.open("word/document.xml", "w") as part:
            part.writelines(map(str.encode, pieces))


def run(home: Path, *arguments: object) -> tuple[float, float, str]:
    """Returns a command's peak memory in gigabytes, its seconds on the CPU, and how it ended."""
    command = [sys.executable, "-m", "snowsift", *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as errors:
        environment = os.environ | {"SNOWSIFT_HOME": str(home)}
        child = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = status
        errors.seek(0)
        ending = errors.readline().partition(": ")[2].partition(". ")[0] if status else "Read"
    return usage.ru_maxrss * 1024 / 1e9, usage.ru_utime + usage.ru_stime, ending.strip()


def prepare(home: Path, folder: Path) -> None:
    """Trains and promotes a model, so that an import is also scored."""
    write(folder / "notes.txt", ["\n\n".join(NOTES + list(pulses(20, "")) + list(prose(20, "")))])
    os.environ["SNOWSIFT_HOME"] = str(home)
    with Client() as client:
        client.import_file(client.create_corpus("charts"), folder / "notes.txt")
        concept = client.create_concept("charts", "unrecorded", "Not recorded.", ["no documentation"]).name
        for note in NOTES:
            client.answer(concept, sentence_id(note), "no documentation" in note)
        client.promote(concept, client.train(concept).version)


def measure(case: str, command: str, copies: int) -> list[object]:
    with tempfile.TemporaryDirectory() as name:
        folder, home = Path(name), Path(name, "home")
        if command != "text":
            # In a process of its own, since a child's peak starts from its parent's.
            with ProcessPoolExecutor(1, get_context("spawn")) as child:
                child.submit(prepare, home, folder).result()
        files = [folder / f"{number}-{case}" for number in range(copies)]
        for file in files:
            write(file, CASES[case]())
        peak, seconds, ending = run(home, *COMMANDS[command], *files)
        return [
            case,
            f"{copies} of {files[0].stat().st_size / 1e6:.0f} MB",
            command,
            f"{peak:.2f}",
            round(seconds),
            ending,
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--command", action="append", choices=COMMANDS)
    parser.add_argument("--copies", type=int, default=1, help="so many files are given to each command")
    options = parser.parse_args()
    print_table(
        ["File", "Size", "Command", "Peak, GB", "CPU, s", "Outcome"],
        (
            measure(case, command, options.copies)
            for case in options.cases or CASES
            for command in options.command or COMMANDS
        ),
    )


if __name__ == "__main__":
    main()
