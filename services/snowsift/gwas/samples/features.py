"""What the article as a whole says for each ancestry in each stage."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from snowsift.gwas.catalog import STAGES
from snowsift.gwas.samples.cues import INITIAL, REPLICATION, Cues, heading_stage
from snowsift.gwas.samples.populations import PopulationMention
from snowsift.gwas.samples.reading import ABOUT_ARTICLE, MentionScores
from snowsift.gwas.text import TokenizedSentence, word_set
from snowsift.learning.weak.trees import Row

Key = tuple[str, str]
"""A stage and an ancestry."""
_LIKELIEST = "European"
"""It is a candidate even where no word says so, as the curators infer it too."""
_REFERENCES = word_set("HapMap reference Genomes LD linkage previous previously reported recent recently")


def rows(reading: MentionScores) -> dict[Key, Row]:
    cues = reading.cues
    members: dict[str, list[int]] = defaultdict(list, {_LIKELIEST: []})
    for at, group in enumerate(cues.groups):
        if group.population.ancestry:
            members[group.population.ancestry].append(at)
    counts = {name: _counts(cues, [cues.groups[at] for at in own]) for name, own in members.items()}
    scores = {name: _scores(reading, own) for name, own in members.items()}
    article = _article(reading)
    found: dict[Key, Row] = {}
    for ancestry in members:
        others = [name for name in members if name != ancestry]
        shared = article | counts[ancestry] | {f"is {ancestry}": 1}
        for feature in ("mentions", "in summary", "counted", "in table"):
            total = sum(each.get(feature, 0) for each in counts.values())
            shared[f"{feature}, share"] = counts[ancestry].get(feature, 0) / (total + 0.5)
        kin = [name for name in others if _family(name) == _family(ancestry)]
        shared["others in summary"] = sum(counts[name].get("in summary", 0) for name in others)
        shared["kin"] = sum(counts[name].get("mentions", 0) for name in kin)
        for stage, other in (STAGES, STAGES[::-1]):
            row = shared | {"replication": stage == "replication"}
            for label, which in (("own", stage), ("other", other)):
                row |= {f"{label} {name}": value for name, value in scores[ancestry][which].items()}
                for name in ("best", "top"):
                    rival = max((scores[each][which][name] for each in others), default=-9)
                    row[f"{label} {name}, lead"] = scores[ancestry][which][name] - rival
            found[stage, ancestry] = row
    return found


def _family(ancestry: str) -> str:
    return next((word for word in ("Asian", "African") if word in ancestry), ancestry)


def _counts(cues: Cues, groups: Sequence[PopulationMention]) -> dict[str, float]:
    counts = Counter[str]()
    for group in groups:
        mention, sentence, own = group.mention, group.mention.sentence, group.population
        kind = (
            "acronym"
            if own.is_acronym
            else "place"
            if own.is_place
            else "nation"
            if own.country
            else "people"
        )
        counted = any(
            each.noun and abs(each.mention.start - mention.start) <= 6 for each in cues.counts_in[sentence]
        )
        counts.update(["mentions", f"in {sentence.zone}", f"as {kind}"])
        counts["counted"] += counted
        counts["as share"] += "%" in mention.before(3) + mention.after(3)
        counts["in summary"] += sentence in cues.text.summary
        counts["cited"] += not _REFERENCES.isdisjoint(sentence.words)
    return {**counts, "spellings": len({group.mention.words for group in groups})}


def _scores(reading: MentionScores, members: Sequence[int]) -> dict[str, dict[str, float]]:
    cues, found = reading.cues, {}
    for column, (stage, cue) in enumerate(zip(STAGES, (INITIAL, REPLICATION), strict=True)):
        pairs = [(float(reading.by_group[at, column]), cues.groups[at].mention) for at in members]
        best = sorted((logit for logit, _ in pairs), reverse=True)
        near = [mention for _, mention in pairs if cues.stage_near(mention) == cue]
        found[stage] = {
            "best": best[0] if best else -9,
            "top": sum([*best, -3, -3, -3, -3][:4]),
            "mean": sum(best) / len(best) if best else -9,
            "likely": sum(logit > 0 for logit in best),
            "best in summary": max(
                (logit for logit, each in pairs if each.sentence in cues.text.summary), default=-9
            ),
            "near": len(near),
            "near, share": len(near) / (len(pairs) + 1),
            "near and counted": sum(_has_people(cues, each.sentence) for each in near),
            "near in summary": sum(each.sentence in cues.text.summary for each in near),
            "carried": sum(cues.stage_carried[each.sentence] == cue for _, each in pairs),
            "under heading": sum(heading_stage(each.sentence) == cue for _, each in pairs),
        }
    return found


def _has_people(cues: Cues, sentence: TokenizedSentence) -> bool:
    return any(each.noun for each in cues.counts_in[sentence])


def _article(reading: MentionScores) -> dict[str, float]:
    cues, counts = reading.cues, Counter[str]()
    for sentence, stages in cues.stages_in.items():
        for at, stage in stages:
            if stage == REPLICATION:
                kind = sentence.words[at][:5]
                if kind in ("repli", "valid", "stage"):
                    counts.update([f"says {kind}", f"replication in {sentence.zone}"])
                counts["replication in summary"] += sentence in cues.text.summary
                counts["replication counted"] += _has_people(cues, sentence)
            else:
                counts["says discovery"] += sentence.words[at] == "discovery"
    headed = {each.block.heading: each for each in cues.text.sentences}
    return {
        **counts,
        **dict(zip(ABOUT_ARTICLE, reading.by_article.tolist(), strict=True)),
        "replication headings": sum(heading_stage(each) == REPLICATION for each in headed.values()),
        "all mentions": math.log1p(len(cues.groups)),
        "ancestries": len({group.population.ancestry for group in cues.groups}),
    }
