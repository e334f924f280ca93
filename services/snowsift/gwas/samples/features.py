"""These features hold what the article as a whole says for each ancestry in each stage."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from snowsift.curation.weak.trees import Row
from snowsift.gwas.catalog import STAGES
from snowsift.gwas.samples.classifiers import ABOUT_ARTICLE, MentionScores
from snowsift.gwas.samples.cues import INITIAL, REPLICATION, Cues, heading_stage
from snowsift.gwas.samples.populations import Population, PopulationMention
from snowsift.gwas.text import TokenizedSentence, word_set

Key = tuple[str, str]
"""A sample's key is its stage and its ancestry."""
_LIKELIEST = "European"
"""This ancestry is a candidate even where no word says so, as the curators infer it too."""
_REFERENCES = word_set("HapMap reference Genomes LD linkage previous previously reported recent recently")


def rows(scored: MentionScores) -> dict[Key, Row]:
    cues = scored.cues
    members: dict[str, list[int]] = defaultdict(list, {_LIKELIEST: []})
    for at, group in enumerate(cues.groups):
        if group.population.ancestry:
            members[group.population.ancestry].append(at)
    counts = {name: _counts(cues, [cues.groups[at] for at in own]) for name, own in members.items()}
    scores = {name: _scores(scored, own) for name, own in members.items()}
    article = _article(scored)
    by_sample: dict[Key, Row] = {}
    for ancestry in members:
        others = [name for name in members if name != ancestry]
        shared = article | counts[ancestry] | {f"is {ancestry}": 1}
        for feature in ("mentions", "in summary", "counted", "in table"):
            total = sum(own.get(feature, 0) for own in counts.values())
            shared[f"{feature}, share"] = counts[ancestry].get(feature, 0) / (total + 0.5)
        kin = [name for name in others if _family(name) == _family(ancestry)]
        shared["others in summary"] = sum(counts[name].get("in summary", 0) for name in others)
        shared["kin"] = sum(counts[name].get("mentions", 0) for name in kin)
        for stage, other in (STAGES, STAGES[::-1]):
            row = shared | {"replication": stage == "replication"}
            for label, which in (("own", stage), ("other", other)):
                row |= {f"{label} {name}": value for name, value in scores[ancestry][which].items()}
                for name in ("best", "top"):
                    best_rival = max((scores[rival][which][name] for rival in others), default=-9)
                    row[f"{label} {name}, lead"] = scores[ancestry][which][name] - best_rival
            by_sample[stage, ancestry] = row
    return by_sample


def _family(ancestry: str) -> str:
    return next((word for word in ("Asian", "African") if word in ancestry), ancestry)


def _kind(population: Population) -> str:
    if population.is_acronym:
        return "acronym"
    if population.is_place:
        return "place"
    return "nation" if population.country else "people"


def _counts(cues: Cues, groups: Sequence[PopulationMention]) -> dict[str, float]:
    counts = Counter[str]()
    for group in groups:
        mention, sentence = group.mention, group.mention.sentence
        counted = any(
            count.noun and abs(count.mention.start - mention.start) <= 6 for count in cues.counts_in[sentence]
        )
        counts.update(["mentions", f"in {sentence.zone}", f"as {_kind(group.population)}"])
        counts["counted"] += counted
        counts["as share"] += "%" in mention.before(3) + mention.after(3)
        counts["in summary"] += sentence in cues.text.summary
        counts["cited"] += not _REFERENCES.isdisjoint(sentence.words)
    return {**counts, "spellings": len({group.mention.words for group in groups})}


def _scores(scored: MentionScores, members: Sequence[int]) -> dict[str, dict[str, float]]:
    cues, by_stage = scored.cues, {}
    for column, (stage, cue) in enumerate(zip(STAGES, (INITIAL, REPLICATION), strict=True)):
        pairs = [(float(scored.by_group[at, column]), cues.groups[at].mention) for at in members]
        best = sorted((logit for logit, _ in pairs), reverse=True)
        near = [mention for _, mention in pairs if cues.stage_near(mention) == cue]
        by_stage[stage] = {
            "best": best[0] if best else -9,
            "top": sum([*best, -3, -3, -3, -3][:4]),
            "mean": sum(best) / len(best) if best else -9,
            "likely": sum(logit > 0 for logit in best),
            "best in summary": max(
                (logit for logit, mention in pairs if mention.sentence in cues.text.summary), default=-9
            ),
            "near": len(near),
            "near, share": len(near) / (len(pairs) + 1),
            "near and counted": sum(_has_people(cues, mention.sentence) for mention in near),
            "near in summary": sum(mention.sentence in cues.text.summary for mention in near),
            "carried": sum(cues.stage_carried[mention.sentence] == cue for _, mention in pairs),
            "under heading": sum(heading_stage(mention.sentence) == cue for _, mention in pairs),
        }
    return by_stage


def _has_people(cues: Cues, sentence: TokenizedSentence) -> bool:
    return any(count.noun for count in cues.counts_in[sentence])


def _article(scored: MentionScores) -> dict[str, float]:
    cues, counts = scored.cues, Counter[str]()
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
    headed = {sentence.block.heading: sentence for sentence in cues.text.sentences}
    return {
        **counts,
        **dict(zip(ABOUT_ARTICLE, scored.by_article.tolist(), strict=True)),
        "replication headings": sum(heading_stage(sentence) == REPLICATION for sentence in headed.values()),
        "all mentions": math.log1p(len(cues.groups)),
        "ancestries": len({group.population.ancestry for group in cues.groups}),
    }
