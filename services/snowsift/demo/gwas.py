"""This module writes fictional GWAS articles from templates, with their curated rows. No finding is real."""

import csv
import json
import random
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from xml.sax.saxutils import escape

ARTICLES, NEW_ARTICLES = 40, 4
FIRST_PMID = 99000001
"""The fictional ids lie far above every id that PubMed has given."""
WRONG_PMID, WRONG_ANCESTRY = str(FIRST_PMID + 6), "Native American"
"""This mistake is planted: a curated sample that its article never mentions."""
UNCURATED_PMID = str(FIRST_PMID + ARTICLES)
"""This article lies among the others, and has no rows."""


@dataclass(frozen=True)
class FictionalTrait:
    name: str
    term: str
    synonym: str
    abbreviation: str = ""
    is_disease: bool = True

    @property
    def uri(self) -> str:
        return f"http://example.org/fictional/{self.term.replace(' ', '_')}"


@dataclass(frozen=True)
class FictionalSample:
    ancestry: str
    wording: str
    country: str
    curated_country: str


@dataclass(frozen=True)
class FictionalStudy:
    pmid: str
    trait: FictionalTrait
    samples: tuple[tuple[str, FictionalSample, int], ...]
    """Each sample has its stage, its group and its number of individuals."""
    title: str
    sections: tuple[tuple[str, tuple[str, ...]], ...]
    """Each section is a heading with its paragraphs. The abstract is first."""
    table: tuple[tuple[str, ...], ...]


_WORDING = tomllib.loads(files(__package__).joinpath("gwas.toml").read_text(encoding="utf-8"))
TRAITS = [FictionalTrait(**trait) for trait in _WORDING["traits"]]
_GROUPS = [FictionalSample(**group) for group in _WORDING["groups"]]
_CAPTION, _REFERENCE = _WORDING["caption"], _WORDING["reference"]


def write(folder: Path) -> None:
    """Writes articles/, new/ and the four tables. The articles take turns at JATS, BioC and plain text."""
    studies = [_study(number) for number in range(ARTICLES + 1 + NEW_ARTICLES)]
    for number, study in enumerate(studies):
        suffix, render = ((".nxml", _jats), (".json", _bioc), (".txt", plain_text))[number % 3]
        path = folder / ("articles" if number <= ARTICLES else "new") / f"{study.pmid}{suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(render(study), encoding="utf-8")
    _write_tables(folder, studies[:ARTICLES])


def study(pmid: str) -> FictionalStudy:
    """Returns what the article with this id says."""
    return _study(int(pmid) - FIRST_PMID)


def plain_text(study: FictionalStudy) -> str:
    parts = [study.title, *(part for heading, texts in study.sections for part in (heading, *texts))]
    if study.table:
        parts += [f"Table 1. {_CAPTION}", "\n".join("\t".join(row) for row in study.table)]
    return "\n\n".join([*parts, "References", _REFERENCE]) + "\n"


def _study(number: int) -> FictionalStudy:
    rng = random.Random(number)
    trait = TRAITS[number % len(TRAITS)]
    other, third = rng.sample([candidate for candidate in TRAITS if candidate != trait], 2)
    is_european = rng.random() < 0.6
    first = rng.choice([group for group in _GROUPS if (group.ancestry == "European") == is_european])
    unlike = [group for group in _GROUPS if group.ancestry != first.ancestry]
    second = rng.choice([first, first, rng.choice(unlike), None])
    stages = [("initial", first), *([("replication", second)] if second else [])]
    samples = tuple((stage, group, rng.randrange(900, 9000)) for stage, group in stages)
    name = trait.name.lower()
    words = {
        "trait": name,
        "defined": f"{name} ({trait.abbreviation})" if trait.abbreviation else name,
        "short": trait.abbreviation or name,
        "Synonym": trait.synonym[0].upper() + trait.synonym[1:],
        "other": other.name.lower(),
        "third": third.name.lower(),
        "group": first.wording,
        "stranger": rng.choice([group for group in unlike if group != second]).wording,
        "gene": f"FICT{rng.randrange(1, 99)}",
        "p": f"{rng.randrange(1, 9)}e-{rng.randrange(8, 14)}",
    }

    def say(*kinds: str, **more: str) -> str:
        return " ".join(rng.choice(_WORDING["sentences"][kind]).format_map(words | more) for kind in kinds)

    def describe(stage: str, group: FictionalSample, size: int) -> str:
        cases = size // 3
        people = f"{cases:,} cases and {size - cases:,} controls" if trait.is_disease else f"{size:,} adults"
        return say(stage, people=people, group=group.wording, country=group.country)

    # As in real articles, an abstract does not always name the samples.
    in_abstract = [describe(*sample) for sample in samples if rng.random() < 0.6]
    sections = (
        ("Abstract", (" ".join([say("aim"), *in_abstract, say("finding")]),)),
        ("Introduction", (say("background", "prior_work"), "This article and its findings are fictional.")),
        (
            "Methods",
            (*(describe(*sample) for sample in samples), "Samples that failed checks were left out."),
        ),
        ("Results", (say("finding"),)),
        ("Discussion", (say("closing"),)),
    )
    rows = [
        ("Discovery" if stage == "initial" else "Replication", group.wording, group.country, f"{size:,}")
        for stage, group, size in samples
    ]
    table = (("Stage", "Ancestry", "Country", "N"), *rows) if rng.random() < 0.4 else ()
    return FictionalStudy(str(FIRST_PMID + number), trait, samples, say("title"), sections, table)


def _jats(study: FictionalStudy) -> str:
    def elements(tag: str, texts: Iterable[str]) -> str:
        return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)

    (_, abstract), *rest = study.sections
    body = "\n".join(f"<sec><title>{heading}</title>{elements('p', texts)}</sec>" for heading, texts in rest)
    rows = "".join(f"<tr>{elements('td', row)}</tr>" for row in study.table)
    table = f"<table-wrap><caption><p>{_CAPTION}</p></caption><table>{rows}</table></table-wrap>"
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<article><front><article-meta><article-id pub-id-type="pmid">{study.pmid}</article-id>
<title-group><article-title>{escape(study.title)}</article-title></title-group>
<abstract>{elements("p", abstract)}</abstract></article-meta></front>
<body>{body}{table if rows else ""}</body>
<back><ref-list><ref><mixed-citation>{_REFERENCE}</mixed-citation></ref></ref-list></back></article>
"""


def _bioc(study: FictionalStudy) -> str:
    (_, abstract), *rest = study.sections
    types = {"Introduction": "INTRO", "Methods": "METHODS", "Results": "RESULTS", "Discussion": "DISCUSS"}
    parts = [("TITLE", "front", study.title), *(("ABSTRACT", "abstract", text) for text in abstract)]
    for heading, texts in rest:
        parts += [(types[heading], "title_1", heading), *((types[heading], "paragraph", t) for t in texts)]
    passages = [
        {"infons": {"section_type": section, "type": kind, "article-id_pmid": study.pmid}, "text": text}
        for section, kind, text in [*parts, ("REF", "ref", _REFERENCE)]
    ]
    return json.dumps({"source": "Fictional", "documents": [{"id": study.pmid, "passages": passages}]})


def _write_tables(folder: Path, studies: Sequence[FictionalStudy]) -> None:
    def table(name: str, rows: Sequence[dict[str, object]]) -> None:
        with (folder / name).open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]), delimiter="\t", lineterminator="\n")
            writer.writeheader()
            writer.writerows(rows)

    table("studies.tsv", [_study_row(article) for article in studies])
    rows = [
        _ancestry_row(article, stage, group.ancestry, group.curated_country, size)
        for article in studies
        for stage, group, size in article.samples
    ]
    table(
        "ancestry.tsv", [*rows, _ancestry_row(study(WRONG_PMID), "replication", WRONG_ANCESTRY, "Peru", 77)]
    )
    table(
        "trait_mappings.tsv",
        [{"Disease trait": trait.name, "EFO term": trait.term, "EFO URI": trait.uri} for trait in TRAITS],
    )
    table(
        "synonyms.tsv",
        [{"efo_uri": trait.uri, "efo_term": trait.term, "synonym": trait.synonym} for trait in TRAITS],
    )


def _described(study: FictionalStudy, stage: str) -> str:
    own = (
        f"{size:,} {group.ancestry} ancestry individuals" for at, group, size in study.samples if at == stage
    )
    return ", ".join(own) or "NA"


def _study_row(study: FictionalStudy) -> dict[str, object]:
    return {
        "DATE ADDED TO CATALOG": "2019-01-01",
        "PUBMEDID": study.pmid,
        "FIRST AUTHOR": "Example Consortium",
        "DATE": "2018-01-01",
        "JOURNAL": "J Fict Genet",
        "LINK": "",
        "STUDY": study.title,
        "DISEASE/TRAIT": study.trait.name,
        "INITIAL SAMPLE SIZE": _described(study, "initial"),
        "REPLICATION SAMPLE SIZE": _described(study, "replication"),
        "PLATFORM [SNPS PASSING QC]": "NR [500000]",
        "ASSOCIATION COUNT": 1,
        "MAPPED_TRAIT": study.trait.term,
        "MAPPED_TRAIT_URI": study.trait.uri,
        "STUDY ACCESSION": f"GCST{study.pmid}",
        "GENOTYPING TECHNOLOGY": "Genome-wide genotyping array",
    }


def _ancestry_row(
    study: FictionalStudy, stage: str, ancestry: str, country: str, size: int
) -> dict[str, object]:
    """Returns a row of the ancestry table. The misspelt headings are the Catalog's own."""
    return {
        "STUDY ACCCESSION": f"GCST{study.pmid}",
        "PUBMEDID": study.pmid,
        "FIRST AUTHOR": "Example Consortium",
        "DATE": "2018-01-01",
        "INITIAL SAMPLE DESCRIPTION": _described(study, "initial"),
        "REPLICATION SAMPLE DESCRIPTION": _described(study, "replication"),
        "STAGE": stage,
        "NUMBER OF INDIVDUALS": size,
        "BROAD ANCESTRAL CATEGORY": ancestry,
        "COUNTRY OF ORIGIN": "NR",
        "COUNTRY OF RECRUITMENT": country,
        "ADDITONAL ANCESTRY DESCRIPTION": "",
    }
