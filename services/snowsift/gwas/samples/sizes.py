"""This module describes the column of a sample's size: a number in the text, or a sum of neighbours."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from snowsift.curation.weak.trees import Row
from snowsift.gwas.catalog import Catalog
from snowsift.gwas.samples.cues import INITIAL, REPLICATION, Count, Cues
from snowsift.gwas.samples.features import Key
from snowsift.gwas.samples.values import SampleColumn
from snowsift.gwas.text import word_set

_MOST_CANDIDATES = 60
_NEARBY = {
    "total": word_set("total overall altogether"),
    "combined": word_set("combined joint"),
    "remaining": word_set("after remaining remained final leaving resulting passed passing"),
    "excluded": word_set("excluded removed excluding exclusion failed"),
    "cited": word_set("previous previously recent recently reported"),
}
_LONE_NOUNS = {"case": "one side", "control": "one side", "n": "n", "": "bare"}
_Parts = Sequence[Count]


def curated(pmid: str, catalog: Catalog) -> dict[Key, set[int]]:
    """Returns each sample's size in each of the publication's studies.

    A row of several ancestries gives none.
    """
    totals = Counter[tuple[Key, str]]()
    for row in catalog.samples_of(pmid):
        if row.individuals and len(row.ancestries) == 1:
            totals[(row.stage, row.ancestries[0]), row.accession] += row.individuals
    by_sample = defaultdict(set)
    for (sample, _), total in totals.items():
        by_sample[sample].add(total)
    return dict(by_sample)


def totals(cues: Cues) -> dict[int, list[_Parts]]:
    """Returns every total that the text offers, with each place that offers it."""
    places = defaultdict(list)
    for sentence, counts in cues.counts_in.items():
        usable = counts[:3] if sentence.zone == "table" else [count for count in counts if count.noun]
        for parts in _runs(usable):
            places[sum(count.value * (3 if count.noun == "trio" else 1) for count in parts)].append(parts)
    return dict(places)


def _runs(counts: _Parts) -> Iterator[_Parts]:
    for start in range(len(counts)):
        yield from (counts[start : start + size] for size in (1, 2, 3, 4, 6) if start + size <= len(counts))


def _likeliest(cues: Cues) -> dict[int, list[_Parts]]:
    def promise(places: list[_Parts]) -> float:
        return sum(
            (1 + 3 * (parts[0].mention.sentence in cues.text.summary))
            * (1 if parts[0].noun else 0.3)
            / max(1, len(parts) - 1)
            for parts in places
        )

    return dict(sorted(totals(cues).items(), key=lambda pair: -promise(pair[1]))[:_MOST_CANDIDATES])


def _rows(cues: Cues, offered: dict[int, list[_Parts]], sample: Key, samples: Sequence[Key]) -> list[Row]:
    shared = {
        "replication": sample[0] == "replication",
        "European": sample[1] == "European",
        "samples": len(samples),
        "in stage": sum(stage == sample[0] for stage, _ in samples),
        "stages": len({stage for stage, _ in samples}),
    }
    stated = [
        total
        for total, places in offered.items()
        if any(len(parts) <= 2 and parts[0].noun for parts in places)
    ]
    rows: list[dict[str, float]] = []
    for total, places in offered.items():
        counts = Counter(mark for parts in places for mark in _marks(cues, parts, sample))
        rows.append(
            {
                **shared,
                **counts,
                "places": len(places),
                "size": math.log(total),
                "of largest": total / max(stated, default=total),
                "larger": sum(other > total for other in stated),
                "round": total % 100 == 0,
                "first": places[0][0].mention.sentence.place,
                "summand": sum(total + other in offered for other in stated),
                "sum": sum(total - other in stated for other in stated),
                "just under": sum(total < other < 1.1 * total for other in stated),
                "just over": sum(0.9 * total < other < total for other in stated),
            }
        )
    for feature in ("places", "own stage near", "own ancestry near", "in summary", "cases and controls"):
        most = max((row.get(feature, 0) for row in rows), default=0)
        for row in rows:
            row[f"{feature}, behind"] = most - row.get(feature, 0)
    return list(rows)


def _marks(cues: Cues, parts: _Parts, sample: Key) -> Iterator[str]:
    first, last, sentence = parts[0].mention, parts[-1].mention, parts[0].mention.sentence
    nouns, wanted = [count.noun for count in parts], REPLICATION if sample[0] == "replication" else INITIAL
    yield f"in {sentence.zone}"
    yield f"{len(parts)} parts"
    if sentence in cues.text.summary:
        yield "in summary"
    if len(parts) == sum(bool(count.noun) for count in cues.counts_in[sentence]):
        yield "whole sentence"
    if 2 * nouns.count("control") == len(nouns):
        yield "cases and controls" if nouns[-1] == "control" else "controls and cases"
    elif len(nouns) == 1:
        yield _LONE_NOUNS.get(nouns[0], "people")
        if any(count.noun == "control" for count in cues.counts_in[sentence]):
            yield "beside controls"
    stages = {
        "before": cues.stage_before(first),
        "near": cues.stage_near(first),
        "carried": cues.stage_carried[sentence],
    }
    yield from (
        f"{'own' if stage == wanted else 'other'} stage {how}" for how, stage in stages.items() if stage
    )
    if any(first.start < at < last.start for at, _ in cues.stages_in[sentence]):
        yield "spans stages"
    groups = [group for group in cues.groups_in[sentence] if group.population.ancestry]
    for part in (parts[0], parts[-1]) if groups else ():
        nearest = min(groups, key=lambda group: abs(group.mention.start - part.mention.start - 1))
        yield "own ancestry near" if nearest.population.ancestry == sample[1] else "other ancestry near"
    yield from (
        name for name, words in _NEARBY.items() if not words.isdisjoint(first.before(15) + last.after(6))
    )


COLUMN = SampleColumn(
    curated, _likeliest, _rows, lambda parts: parts[0].mention, least_confidence=0.15, depth=6, most_values=1
)
