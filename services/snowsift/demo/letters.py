"""This module writes fictional letters and notes, and answers questions on them from a script."""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cache
from importlib.resources import files
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

DPI = 200

_LETTERS, _NEW_LETTERS, _NOTES, _CASES = "letters.txt", "new_letters.txt", "notes.txt", "cases.csv"
_LACK_OF_DOCUMENTATION, _FALL = "+ ", "! "


@dataclass
class Letter:
    path: str
    letterhead: str
    pages: list[list[list[str]]] = field(default_factory=lambda: [[[]]])
    """Each page is a list of paragraphs, and each paragraph a list of sentences."""
    positives: list[str] = field(default_factory=list)
    """These sentences state a lack of documentation."""
    falls: list[str] = field(default_factory=list)

    @property
    def sentences(self) -> list[str]:
        return [sentence for page in self.pages for paragraph in page for sentence in paragraph]


def write_letters(folder: Path, *, new: bool = False) -> None:
    """Writes the letters that the demonstration imports, in a folder for each case.

    With `new`, it writes two others. Case 201's states a lack of documentation, and case 202's does not.
    """
    for letter in load_letters(new):
        rng = random.Random(letter.path)
        images = []
        for number, page in enumerate(letter.pages, 1):
            text = "\n\n".join(" ".join(paragraph) for paragraph in page if paragraph)
            footer = f"Fictional letter - Page {number} of {len(letter.pages)}"
            image = draw_page(text, header=letter.letterhead.upper(), footer=footer)
            # No sheet goes through a scanner quite straight.
            images.append(image.rotate(rng.uniform(-0.4, 0.4), Image.Resampling.BILINEAR, fillcolor=255))
        save_scan(folder / letter.path, images)


def write_notes(folder: Path) -> None:
    """Writes a short note for each further case. They are plain text, which needs no OCR."""
    for note in load_notes():
        path = folder / note.path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{' '.join(note.sentences)}\n", encoding="utf-8")


def write_cases(path: Path) -> None:
    """Writes the table that gives each case of the letters and notes its date and site."""
    path.write_text(_read(_CASES), encoding="utf-8")


def is_lack_of_documentation(sentence: str) -> bool:
    return _has_mark(sentence, _LACK_OF_DOCUMENTATION)


def is_fall(sentence: str) -> bool:
    return _has_mark(sentence, _FALL)


def load_letters(new: bool = False) -> list[Letter]:
    return _load(_NEW_LETTERS if new else _LETTERS)


def load_notes() -> list[Letter]:
    return _load(_NOTES)


def draw_page(text: str, *, header: str = "", footer: str = "", dpi: int = DPI) -> Image.Image:
    """Draws a letter-size page in 12-point type. Long lines wrap, and a blank line parts paragraphs."""
    width, height = round(8.5 * dpi), 11 * dpi
    page = Image.new("L", (width, height), 255)
    draw = ImageDraw.Draw(page)
    # Pillow's bundled font, so that the pages are the same on a machine with no fonts.
    font = ImageFont.load_default(dpi / 6)
    draw.text((width / 2, 0.6 * dpi), header, font=ImageFont.load_default(dpi / 5), fill=0, anchor="mm")
    draw.text(
        (width / 2, height - 0.55 * dpi), footer, font=ImageFont.load_default(dpi / 7), fill=0, anchor="mm"
    )

    rows: list[str] = []
    for line in text.split("\n"):
        rows.append("")
        for word in line.split():
            if rows[-1] and font.getlength(f"{rows[-1]} {word}") > width - 2 * dpi:
                rows.append("")
            rows[-1] = f"{rows[-1]} {word}".lstrip()
    top, pitch = 1.4 * dpi, dpi / 4
    if top + len(rows) * pitch > height - dpi:
        raise ValueError("The text does not fit on one page.")
    for index, row in enumerate(rows):
        draw.text((dpi, top + index * pitch), row, font=font, fill=0)
    return page


def save_scan(path: Path, pages: Sequence[Image.Image], dpi: int = DPI) -> Path:
    """Saves pages in the format that the suffix names. Only PDF and TIFF take more than one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    first, *rest = pages
    if path.suffix == ".pdf":
        # Without dates, the same pages give the same bytes, and a second import changes nothing.
        first.save(
            path,
            save_all=True,
            append_images=rest,
            dpi=(dpi, dpi),
            quality=85,
            creationDate=None,
            modDate=None,
        )
    elif path.suffix in (".tif", ".tiff"):
        first.save(path, save_all=True, append_images=rest, dpi=(dpi, dpi), compression="tiff_lzw")
    elif rest:
        raise ValueError(f"A {path.suffix} file holds one page.")
    else:
        first.save(path, dpi=(dpi, dpi), quality=85)
    return path


def _read(name: str) -> str:
    return files("snowsift.demo").joinpath(name).read_text(encoding="utf-8")


def _load(name: str) -> list[Letter]:
    letters: list[Letter] = []
    for line in _read(name).splitlines():
        if line.startswith("== "):
            path, letterhead = line.removeprefix("== ").split(" | ")
            letters.append(Letter(path, letterhead))
        elif not letters:
            continue
        elif line == "--":
            letters[-1].pages.append([[]])
        elif not line:
            letters[-1].pages[-1].append([])
        else:
            sentence = line.removeprefix(_LACK_OF_DOCUMENTATION).removeprefix(_FALL)
            letters[-1].pages[-1][-1].append(sentence)
            if sentence != line:
                (letters[-1].falls if line.startswith(_FALL) else letters[-1].positives).append(sentence)
    return letters


def _has_mark(sentence: str, mark: str) -> bool:
    """Answers as a reviewer would. It takes the nearest known sentence's label, to forgive OCR slips."""
    labels = _labels(mark)
    key = _key(sentence)
    if key in labels:
        return labels[key]
    # OCR can lose a full stop, which makes one sentence of two.
    if any(label and known in key for known, label in labels.items()):
        return True
    return any(labels[nearest] for nearest in get_close_matches(key, labels, n=1, cutoff=0.75))


@cache
def _labels(mark: str) -> dict[str, bool]:
    return {
        _key(text): text in (letter.falls if mark == _FALL else letter.positives)
        for letter in [*load_letters(), *load_letters(new=True), *load_notes()]
        for text in letter.sentences
    }


def _key(sentence: str) -> str:
    return re.sub(r"[\W_]+", "", sentence.lower())
