"""Writes a BioC article out as JATS and as plain text, and measures how alike the three are read.

Neither writer looks at what BioC calls a body passage's section: the reader gets only the article's headings.
"""

import itertools
import json
import re
import tarfile
import tempfile
import textwrap
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from lxml import etree

from benchmarks import gwas_data
from snowsift.documents.model import BlockKind
from snowsift.gwas.article import Article

Passage = tuple[str, str, dict[str, str]]
"""Its type, text and infons."""


def as_jats(bioc_json: bytes) -> bytes:
    article = etree.Element("article", {"article-type": "research-article"})
    meta = _add(_add(article, "front"), "article-meta")
    body, back, floats = (_add(article, name) for name in ("body", "back", "floats-group"))
    opened = [body]
    abstract = part = None
    for kind, group in _groups(bioc_json):
        _, text, infons = group[0]
        if kind == "front":
            for name in ("pmid", "pmc", "doi"):
                if value := infons.get(f"article-id_{name}"):
                    _add(meta, "article-id", value).set("pub-id-type", name)
            _add(_add(meta, "title-group"), "article-title", text)
        elif kind.startswith("abstract"):
            if abstract is None:
                abstract = part = _add(meta, "abstract")
            if "title" in kind:
                part = _add(abstract, "sec")
            _add(part, "title" if "title" in kind else "p", text)
        elif kind == "ref":
            # BioC gives the list's title as a heading.
            titled = len(opened) > 1 and [child.tag for child in opened[-1]] == ["title"]
            references = opened[-1] if titled else _add(back, "ref-list")
            references.tag = "ref-list"
            back.append(references)
            for passage in group:
                _add(_add(references, "ref"), "mixed-citation", _reference(passage))
            opened = [back]
        elif kind in ("fig", "table"):
            _add_float(_add(floats, "fig" if kind == "fig" else "table-wrap"), group, len(floats))
        elif "title" in kind:
            del opened[int(re.sub(r"\D", "", kind) or 1) :]
            opened.append(_add(opened[-1], "sec"))
            _add(opened[-1], "title", text)
        elif kind == "footnote":
            notes = _add(back, "fn-group")
            for _, note, _ in group:
                _add(_add(notes, "fn"), "p", note)
        else:
            _add(opened[-1], "p", text)
    doctype = (
        '<!DOCTYPE article PUBLIC "-//NLM//DTD JATS (Z39.96) v1.0 20120330//EN" "JATS-archivearticle1.dtd">'
    )
    return etree.tostring(article, encoding="UTF-8", doctype=doctype)


def as_text(bioc_json: bytes) -> str:
    """It has no PubMed id, so its file is to be named by that."""
    paragraphs: list[str] = []
    numbers: Counter[str] = Counter()
    titled = False
    for kind, group in _groups(bioc_json):
        if kind == "ref":
            if not titled:
                paragraphs.append("References")
            paragraphs += [f"{number}. {_reference(passage)}" for number, passage in enumerate(group, 1)]
        elif kind in ("fig", "table"):
            numbers[kind] += 1
            captions = [text.strip() for name, text, _ in group if _is_caption(name)]
            captions[:-1] = [text if text.endswith((".", ":", "?")) else f"{text}." for text in captions[:-1]]
            paragraphs.append(
                " ".join([f"{'Figure' if kind == 'fig' else 'Table'} {numbers[kind]}.", *captions])
            )
            paragraphs += [
                re.sub("(\t \t)+", "\n", text).rstrip() if name == "table" else text.strip()
                for name, text, _ in group
                if not _is_caption(name)
            ]
        else:
            paragraphs += [" ".join(text.split()) for _, text, _ in group]
        titled = titled or (kind == "title" and group[0][2].get("section_type") == "REF")
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _groups(bioc_json: bytes) -> Iterator[tuple[str, list[Passage]]]:
    """A figure, a table, the references and a run of footnotes are each one group of passages."""

    def key(numbered: tuple[int, Passage]) -> tuple[str, object]:
        at, (kind, _, infons) = numbered
        family = kind.partition("_")[0]
        return (family, infons.get("id")) if family in ("fig", "table", "ref", "footnote") else (kind, at)

    collection = json.loads(bioc_json)
    document = (collection[0] if isinstance(collection, list) else collection)["documents"][0]
    passages = [(each["infons"]["type"], each["text"], each["infons"]) for each in document["passages"]]
    for (kind, _), group in itertools.groupby(enumerate(passages), key):
        yield kind, [passage for _, passage in group]


def _add(parent: etree._Element, tag: str, text: str | None = None) -> etree._Element:
    element = etree.SubElement(parent, tag)
    element.text = text
    return element


def _is_caption(kind: str) -> bool:
    return kind != "table" and "foot" not in kind


def _add_float(element: etree._Element, group: list[Passage], number: int) -> None:
    _add(element, "label", f"{'Figure' if element.tag == 'fig' else 'Table'} {number}")
    caption = _add(element, "caption")
    for kind, text, infons in group:
        if _is_caption(kind):
            _add(caption, "title" if "title" in kind else "p", text)
        elif kind == "table":
            element.append(etree.fromstring(infons["xml"].encode(), etree.XMLParser(recover=True)))
        else:
            _add(_add(_add(element, "table-wrap-foot"), "fn"), "p", text)


def _reference(passage: Passage) -> str:
    _, title, infons = passage
    names = [re.sub(r"surname:|given-names:", "", infons[key]) for key in infons if key.startswith("name_")]
    place = f"{infons.get('year', '')};{infons.get('volume', '')}:{infons.get('fpage', '')}"
    parts = [
        ", ".join(names).replace(";", " "),
        " ".join(title.split()),
        infons.get("source"),
        place.strip(";:"),
    ]
    return ". ".join(filter(None, parts)) + "."


def _wrapped(text: str) -> str:
    return "\n".join(line if "\t" in line else textwrap.fill(line, 80) for line in text.split("\n"))


def _words(article: Article) -> Counter[tuple[str, ...]]:
    """Runs of three words, each with its section and kind, so that it matters little where blocks end."""
    runs: Counter[tuple[str, ...]] = Counter()
    for block in article.blocks:
        words = re.findall(r"\w+", block.text)
        if block.kind != BlockKind.TABLE:
            runs.update(
                (block.section, block.kind, *run) for run in zip(words, words[1:], words[2:], strict=False)
            )
    return runs


def originals(data: Path) -> Iterator[tuple[str, bytes]]:
    """Each article's PubMed id and BioC."""
    with tarfile.open(data / "gwas" / gwas_data.ARTICLES, "r|*") as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            yield Path(member.name).stem, archive.extractfile(member).read()


def run(data: Path) -> None:
    writers = {
        "BioC": lambda data: data,
        "JATS": as_jats,
        "text": lambda data: as_text(data).encode(),
        "text wrapped at 80": lambda data: _wrapped(as_text(data)).encode(),
    }
    totals = {name: Counter[str]() for name in writers}
    files = dict(originals(data))
    with tempfile.TemporaryDirectory() as scratch:
        for pmid, bioc in files.items():
            path, expected = Path(scratch, pmid), None
            for name, write in writers.items():
                path.write_bytes(write(bioc))
                start = time.process_time()
                [article] = gwas_data.read(path)
                totals[name]["seconds"] += time.process_time() - start
                words = _words(article)
                expected = expected or words
                same = (words & expected).total()
                totals[name].update(same=same, expected=expected.total(), found=words.total())
                totals[name]["close"] += same >= 0.95 * expected.total()
    print("| Format | BioC's text in the same section | Text that BioC has there | Articles above 95% | ms |")
    print("|---|---|---|---|---|")
    for name, total in totals.items():
        print(
            f"| {name} | {total['same'] / total['expected']:.1%} | {total['same'] / total['found']:.1%} "
            f"| {total['close']} of {len(files)} | {1000 * total['seconds'] / len(files):.0f} |"
        )
