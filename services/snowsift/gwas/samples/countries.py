"""This module describes the column of the countries in which a sample was recruited."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from snowsift.curation.weak.trees import Row
from snowsift.gwas.catalog import NOT_REPORTED, Catalog
from snowsift.gwas.samples.committees import SAMPLE_WORDS
from snowsift.gwas.samples.cues import INITIAL, REPLICATION, Cues
from snowsift.gwas.samples.features import Key
from snowsift.gwas.samples.populations import PopulationMention
from snowsift.gwas.samples.values import SampleColumn
from snowsift.gwas.text import word_set

_SUPPLIERS = word_set("Inc Illumina Affymetrix Biosystems Qiagen Sequenom Ltd GmbH Corp kit software version")
_RECRUITING = word_set(
    "recruited enrolled ascertained collected residents living hospital clinic center centre"
)


def curated(pmid: str, catalog: Catalog) -> dict[Key, set[str]]:
    by_sample = defaultdict(set)
    for row in catalog.samples_of(pmid):
        for ancestry in row.ancestries:
            by_sample[row.stage, ancestry].update(set(row.countries) - {NOT_REPORTED})
    return {sample: own for sample, own in by_sample.items() if own}


def _named(cues: Cues) -> dict[str, list[PopulationMention]]:
    """Returns each country's mentions, those first that are likeliest to be about a sample."""
    by_country = defaultdict(list)
    for group in sorted(cues.groups, key=lambda group: SAMPLE_WORDS.isdisjoint(group.mention.sentence.words)):
        if group.population.country:
            by_country[group.population.country].append(group)
    return dict(by_country)


def _rows(
    cues: Cues, named: dict[str, list[PopulationMention]], sample: Key, samples: Sequence[Key]
) -> list[Row]:
    stage, ancestry = sample
    wanted, rows = REPLICATION if stage == "replication" else INITIAL, list[Row]()
    for country, groups in named.items():
        counts = Counter[str]()
        for mention, own in ((group.mention, group.population) for group in groups):
            sentence, around = mention.sentence, mention.before() + mention.after()
            counts.update([f"in {sentence.zone}", "place" if own.is_place else "people"])
            counts["supplier"] += not _SUPPLIERS.isdisjoint(around)
            counts["recruiting"] += not _RECRUITING.isdisjoint(sentence.words)
            counts["sample words"] += not SAMPLE_WORDS.isdisjoint(around)
            counts["counted"] += any(item.noun for item in cues.counts_in[sentence])
            counts["with ancestry"] += any(
                item.population.ancestry == ancestry and not item.population.country
                for item in cues.groups_in[sentence]
            )
            if cue := cues.stage_near(mention) or cues.stage_carried[sentence]:
                counts["own stage" if cue == wanted else "other stage"] += 1
        home = groups[0].population.ancestry
        rows.append(
            {
                **counts,
                "mentions": len(groups),
                "share": len(groups) / sum(map(len, named.values())),
                "spellings": len({group.mention.words for group in groups}),
                "stage share": (counts["own stage"] + 0.5)
                / (counts["own stage"] + counts["other stage"] + 1),
                "home of the ancestry": home == ancestry,
                "home of many": not home,
                "home of another sample": any(home == other != ancestry for _, other in samples),
                "countries": len(named),
                "stages": len({own for own, _ in samples}),
                "replication": stage == "replication",
                f"is {country}": 1,
                f"of {ancestry}": 1,
            }
        )
    return rows


COLUMN = SampleColumn(curated, _named, _rows, lambda group: group.mention, least_confidence=0.3, depth=5)
