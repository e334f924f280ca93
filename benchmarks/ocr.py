"""How well and how cheaply scans are read, beside pytesseract and OCRmyPDF."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from PIL import Image
from pytesseract import pytesseract

from benchmarks.common import precision_recall_f1, print_table
from snowsift.ocr.reader import Reader
from snowsift.ocr.scan import tesseract

SETS = ("legal", "books")
BOOK_DPI = 300
LOW_DPI = 100
READER = Reader(workers=1)


class Result(NamedTuple):
    f1: float
    cpu: float


def pages(data: Path, name: str) -> list[Path]:
    return [path for path in sorted((data / "scans" / name).iterdir()) if not path.name.endswith(".gt.txt")]


def cpu_seconds() -> float:
    """Of this process and its children."""
    return sum(os.times()[:4])


def word_f1(text: str, truth: str) -> float:
    found, wanted = (Counter(re.findall(r"[^\W_]+", each.lower())) for each in (text, truth))
    return precision_recall_f1((found & wanted).total(), found.total(), wanted.total())[2]


def measure(read: Callable[[Path], str], path: Path, original: Path) -> Result:
    start = cpu_seconds()
    text = read(path)
    cpu = cpu_seconds() - start
    return Result(word_f1(text, original.with_suffix(".gt.txt").read_text(encoding="utf-8")), cpu)


def mean(results: Sequence[Result]) -> Result:
    return Result(*map(fmean, zip(*results, strict=True)))


def with_snowsift(path: Path) -> str:
    """Before the paragraph filter, since the true text has the running headers."""
    blocks = (block for page, _ in READER.read(path, path.name) for block in page.paragraphs)
    return "\n".join(line.text for block in blocks for line in block.lines)


def one_thread() -> dict[str, str]:
    folder = Path(str(tesseract.find())).parent
    return {**os.environ, "OMP_THREAD_LIMIT": "1", "PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}


def with_pytesseract(path: Path) -> str:
    """Given the path, which is its cheapest way."""
    pytesseract.tesseract_cmd, pytesseract.environ = tesseract.find(), one_thread()
    return str(pytesseract.image_to_string(str(path)))


def with_pytesseract_enlarged(path: Path) -> str:
    with Image.open(path) as image:
        large = image.resize((2 * image.width, 2 * image.height), Image.Resampling.LANCZOS)
    large.save(path.with_name("large.tif"), dpi=(2 * LOW_DPI, 2 * LOW_DPI))
    return with_pytesseract(path.with_name("large.tif"))


def with_ocrmypdf(path: Path) -> str:
    """With rotation and deskew, and without the costly conversion to PDF/A."""
    options = "--quiet --jobs 1 --rotate-pages --deskew --output-type pdf --optimize 0"
    with tempfile.TemporaryDirectory() as folder:
        text, pdf = Path(folder, "out.txt"), Path(folder, "out.pdf")
        command = [
            sys.executable,
            "-m",
            "ocrmypdf",
            *options.split(),
            "--sidecar",
            *map(str, (text, path, pdf)),
        ]
        subprocess.run(command, env=one_thread(), check=True)
        return text.read_text(encoding="utf-8")


def altered(original: Path, folder: Path, angle: float = 0, dpi: float | None = None) -> Path:
    """The page in grey, turned anticlockwise or at another resolution."""
    with Image.open(original) as source:
        # The legal pages are 11 inches high, whatever their files say.
        own = BOOK_DPI if source.format == "TIFF" else source.height / 11
        image = source.convert("L").rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor=255)
    dpi = dpi or own
    image = image.resize([round(side * dpi / own) for side in image.size], Image.Resampling.BOX)
    image.save(folder / "page.png", dpi=(dpi, dpi), compress_level=1)
    return folder / "page.png"


def turned_rows(clean: dict[Path, Result], folder: Path) -> Iterator[list[object]]:
    """The pages take turns: each gets one of the three rotations and one of the two skews."""
    for angles in ((90, 180, 270), (5, -5)):
        for offset, angle in enumerate(angles):
            chosen = list(clean)[offset :: len(angles)]
            turned = [measure(with_snowsift, altered(path, folder, angle), path) for path in chosen]
            worst = max(clean[path].f1 - result.f1 for path, result in zip(chosen, turned, strict=True))
            before, after = mean([clean[path] for path in chosen]), mean(turned)
            yield [f"{angle}°", len(chosen), before.f1, after.f1, worst, f"{after.cpu / before.cpu:.1f}"]


def low_resolution_row(name: str, paths: list[Path], folder: Path) -> list[object]:
    ours, theirs = [], []
    for path in paths:
        small = altered(path, folder, dpi=LOW_DPI)
        ours.append(measure(with_snowsift, small, path))
        theirs.append(measure(with_pytesseract_enlarged, small, path))
    return [name, len(paths), *comparison(ours, theirs)]


def comparison(ours: Sequence[Result], theirs: Sequence[Result]) -> list[object]:
    a, b = mean(ours), mean(theirs)
    return [f"{a.f1:.4f}", f"{b.f1:.4f}", f"{a.cpu:.2f}", f"{b.cpu:.2f}", f"{a.cpu / b.cpu:.2f}"]


def compared_with(peer: str) -> list[str]:
    return ["Pages", "F1", peer, "CPU s a page", peer, "Ratio"]


def busy_cores(data: Path) -> None:
    """CPU time over wall time for one file of many pages. It means something only on an idle machine."""
    frames = [Image.open(path) for path in pages(data, "books")]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "books.tif")
        frames[0].save(
            path, save_all=True, append_images=frames[1:], compression="group4", dpi=(BOOK_DPI,) * 2
        )
        start, cpu = time.perf_counter(), cpu_seconds()
        count = sum(1 for _ in Reader(workers=2).read(path, path.name))
        wall, cpu = time.perf_counter() - start, cpu_seconds() - cpu
    row = [count, f"{wall:.1f}", f"{cpu:.1f}", f"{cpu / wall:.2f}"]
    print_table(["Pages in one TIFF", "Wall s", "CPU s", "Cores busy, of 2"], [row])


def run(data: Path) -> None:
    sets = {name: pages(data, name) for name in SETS}
    everything = [path for paths in sets.values() for path in paths]
    print(f"Tesseract {tesseract.version()}\n")
    # The first page pays for imports.
    with_snowsift(everything[0])
    ours, theirs = {}, {}
    for path in everything:
        ours[path], theirs[path] = measure(with_snowsift, path, path), measure(with_pytesseract, path, path)
    print_table(
        ["Clean", *compared_with("pytesseract")],
        (
            [name, len(paths), *comparison([ours[p] for p in paths], [theirs[p] for p in paths])]
            for name, paths in sets.items()
        ),
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        print_table(
            ["Turned by", "Pages", "F1 clean", "F1 turned", "Worst loss on a page", "CPU, times clean"],
            turned_rows(ours, folder),
        )
        print_table(
            [f"At {LOW_DPI} dpi", *compared_with("pytesseract, enlarged")],
            (low_resolution_row(name, paths, folder) for name, paths in sets.items()),
        )
    few = sets["books"][::6]
    results = [measure(with_ocrmypdf, path, path) for path in few]
    print_table(
        ["Clean", *compared_with("OCRmyPDF")],
        [["every sixth of books", len(few), *comparison([ours[path] for path in few], results)]],
    )
    busy_cores(data)
