"""This module finds the Tesseract program, runs it with a time limit, and parses its output."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from snowsift.errors import FailedPrecondition, Unavailable
from snowsift.ocr.document import PageError
from snowsift.ocr.words import Block, Word
from snowsift.system.scratch import scratch_folder
from snowsift.text.cleaning import clean

if TYPE_CHECKING:
    from PIL.Image import Image

# Each package manager has one command that installs the program, and one that installs a language.
_INSTALL = {
    "apt-get": ("sudo apt-get install tesseract-ocr", "sudo apt-get install tesseract-ocr-{dashed}"),
    "dnf": ("sudo dnf install tesseract", "sudo dnf install tesseract-langpack-{code}"),
    "brew": ("brew install tesseract", "brew install tesseract-lang"),
    "conda": ("conda install -c conda-forge tesseract",) * 2,
}


class TesseractFailed(PageError):
    pass


def find() -> str | None:
    """Returns the program beside this Python, where `make install` and conda put it, or else on PATH."""
    return shutil.which("tesseract", path=Path(sys.executable).parent) or shutil.which("tesseract")


def version() -> str:
    """Returns Tesseract's version, or an empty string if it is not installed."""
    program = find()
    match = re.search(r"tesseract v?(\S+)", _output_of(program, "--version")) if program else None
    return match[1] if match else ""


class Tesseract:
    """This class runs Tesseract. It raises FailedPrecondition if the program or a language is missing."""

    def __init__(self, language: str) -> None:
        self._language = language
        install, install_language = _install_commands()
        program = find()
        listing = _output_of(program, "--list-langs") if program else ""
        if not program or "languages" not in listing:
            state = "is installed but does not start" if program else "is not installed"
            raise FailedPrecondition(
                f"Scanned pages need Tesseract, which {state}. Install it with `{install}`.",
                reason="TESSERACT_MISSING",
            )
        self._program = program
        for code in language.split("+"):
            if code not in listing.splitlines():
                command = install_language.format(code=code, dashed=code.replace("_", "-"))
                raise FailedPrecondition(
                    f"Tesseract has no data for the language `{code}`. Check the code against "
                    f"`tesseract --list-langs`, or install the language with `{command}`.",
                    reason="TESSERACT_LANGUAGE_MISSING",
                )

    def read(self, image: "Image", dpi: float, deadline: float, is_one_block: bool = False) -> list[Block]:
        """Returns the paragraphs in reading order, with boxes in pixels. `deadline` is monotonic time."""
        options = f"--dpi {dpi:.0f} {'--psm 6 ' * is_one_block}-c tessedit_create_tsv=1"
        return _parse_tsv(self._run(image, "tsv", self._language, options, deadline))

    def orientation(self, image: "Image", dpi: float, deadline: float) -> tuple[int, float]:
        """Returns the clockwise rotation that makes the page upright, and a confidence (0 if unknown)."""
        try:
            report = self._run(image, "osd", "osd", f"--dpi {dpi:.0f} --psm 0", deadline)
        except TesseractFailed:
            # It fails on pages with little text, and where its data is not installed.
            return 0, 0.0
        match = re.search(r"Rotate: (\d+)\s+Orientation confidence: ([\d.]+)", report)
        return (int(match[1]), float(match[2])) if match else (0, 0.0)

    def _run(self, image: "Image", output: str, language: str, options: str, deadline: float) -> str:
        from pytesseract import pytesseract

        pytesseract.tesseract_cmd = self._program
        # Pages run side by side, where Tesseract's own threads only slow them down. pytesseract hands
        # this name to its child, so the limit does not reach the libraries of this process.
        pytesseract.environ = {**os.environ, "OMP_THREAD_LIMIT": "1"}
        with scratch_folder() as folder:
            # The file is uncompressed, because writing a PNG would add a tenth to the time of a page. A
            # black-and-white scan is saved with one bit a pixel, which spares Tesseract its thresholding.
            if not any(image.histogram()[1:255]):
                image = image.point(lambda shade: shade, "1")
            image.save(folder / "page.pnm")
            # pytesseract takes a timeout of zero as none.
            timeout = max(deadline - time.monotonic(), 0.001)
            try:
                # Unlike image_to_data, this keeps every file inside our own folder.
                pytesseract.run_tesseract(
                    str(folder / "page.pnm"), str(folder / "page"), output, language, options, timeout=timeout
                )
            except pytesseract.TesseractError as error:
                # Ctrl-C reaches Tesseract too. The page is not at fault, and must be read again later.
                if -error.status in (signal.SIGINT, signal.SIGTERM):
                    raise Unavailable("Tesseract was interrupted.", reason="TESSERACT_INTERRUPTED") from None
                raise TesseractFailed(f"Tesseract failed with exit status {error.status}.") from None
            except RuntimeError:
                raise PageError("Tesseract did not finish the page within the time limit.") from None
            return (folder / f"page.{output}").read_text(encoding="utf-8", errors="replace")


def _output_of(program: str, option: str) -> str:
    try:
        process = subprocess.run([program, option], capture_output=True, text=True, timeout=60, check=False)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return process.stdout + process.stderr


def _install_commands() -> tuple[str, ...]:
    if sys.platform == "darwin":
        return _INSTALL["brew"]
    return next((commands for tool, commands in _INSTALL.items() if shutil.which(tool)), _INSTALL["conda"])


def _parse_tsv(tsv: str) -> list[Block]:
    """Returns the paragraphs in Tesseract's TSV output.

    Its columns are level, page, block, paragraph, line, word, left, top, width, height, confidence and text.
    The rows of level 5 are words.
    """
    records = [record.split("\t", 11) for record in tsv.split("\n")]
    records = [record for record in records if record[0] == "5" and clean(record[-1])]
    return [
        [[_word(record) for record in line] for _, line in groupby(paragraph, key=lambda record: record[4])]
        for _, paragraph in groupby(records, key=lambda record: record[2:4])
    ]


def _word(record: list[str]) -> Word:
    left, top, width, height, confidence = map(float, record[6:11])
    text = clean(record[11]).replace(" ", "")
    return Word(text, left, top, left + width, top + height, max(confidence, 0) / 100)
