"""What the article as a whole says for each candidate name."""

import math
from collections import Counter
from collections.abc import Sequence

from snowsift.gwas.text import Mention, Words, word_set
from snowsift.gwas.traits.candidates import Candidates
from snowsift.gwas.traits.names import FILLERS
from snowsift.learning.arrays import Array, sigmoid
from snowsift.learning.weak.trees import Row

_STUDY_WORDS = word_set("GWAS GWA genome genomewide")
_TREATMENT_WORDS = word_set("response treatment therapy treated induced drug pharmacogenomic pharmacogenetic")
_COMPARED = (
    "context",
    "name count",
    "concept count",
    "concept in summary",
    "concept in results",
    "concept in caption",
    "concept beside study",
    "title gain",
    "abstract gain",
    "lead",
    "title covered",
    "hit rate",
    "words in title",
)


def rows(found: Candidates, contexts: Array) -> list[Row]:
    """One for each of `found.names`, given the log odds from their contexts."""
    counts = Counter(word for sentence in found.sentences for word in sentence.words)
    own = [
        _known(found, name) | _placed(found, name, counts) | {"context": odds}
        for name, odds in zip(found.names, contexts[:, 0].tolist(), strict=True)
    ]
    for feature in _COMPARED:
        values = [row[feature] for row in own]
        for row in own:
            row[f"{feature}, rank"] = sum(value > row[feature] for value in values)
            row[f"{feature}, behind"] = max(values) - row[feature]
    spelt = [f" {' '.join(name)} " for name in found.names]
    for row, name in zip(own, spelt, strict=True):
        known = [(other, each) for other, each in zip(spelt, own, strict=True) if other != name]
        longer = [each for other, each in known if name in other]
        shorter = [each for other, each in known if other in name]
        for label, others in (("longer", longer), ("shorter", shorter)):
            entered = [each for each in others if each["publications"]]
            row[f"{label} known in title"] = sum(each["name in title"] for each in entered)
            row[f"{label} hit rate"] = max((each["hit rate"] for each in entered), default=0)
            for feature in ("title gain", "context"):
                row[f"{label} {feature}"] = max(
                    (each[feature] - row[feature] for each in others), default=-30
                )
            for part, some in (("known", entered), ("any", others)):
                most = max((each["name count"] for each in some), default=0)
                row[f"{label} {part} count"] = most - row["name count"]
    best = {
        "treatment": sum(word in _TREATMENT_WORDS for each in found.summary for word in each.words),
        "best lead": max(found.leads.values(), default=0),
        "best hit rate in title": max((row["hit rate"] * row["name in title"] for row in own), default=0),
    }
    return [row | best for row in own]


def _known(found: Candidates, name: Words) -> dict[str, float]:
    dictionary = found.knowledge.dictionary
    entry, concept = dictionary.by_key.get(name), dictionary.concept(name)
    right, seen = found.knowledge.titles.hits.get(" ".join(name), (0, 0))
    content = set(name) - FILLERS or set(name)
    return {
        "publications": entry.publications if entry else 0,
        "curated": entry.curated if entry else 0,
        "is synonym": bool(entry and entry.is_synonym),
        "has term": bool(entry and entry.uri),
        "is usual": found.knowledge.usual_names.get(concept) == name,
        "titles seen": seen,
        "hit rate": (right + 0.5) / (seen + 1) if entry else 0,
        "lead": found.leads.get(concept, 0),
        "words": len(name),
        "letters": sum(map(len, name)),
        "fillers": len(set(name) - content),
        "words in title": len(content & found.title_words),
        "share in title": len(content & found.title_words) / len(content),
        "share in summary": len(content & found.summary_words) / len(content),
        "is response": name[0] == "response",
    }


def _placed(found: Candidates, name: Words, counts: Counter[str]) -> dict[str, float]:
    mentions = found.mentions.get(name, [])
    shared = found.by_concept.get(found.knowledge.dictionary.concept(name), [])
    sentences = list(dict.fromkeys(mention.sentence for mention in shared))
    zones = Counter(sentence.zone for sentence in sentences)
    in_title = [mention for mention in mentions if mention.sentence is found.title]
    in_abstract = [each for each in mentions if each.sentence in found.logits and each not in in_title]
    places = [at / len(found.summary) for at, each in enumerate(found.summary) if each in sentences]
    return {
        "name count": math.log1p(len(mentions)),
        "concept count": math.log1p(len(sentences)),
        "concept density": len(sentences) / len(found.sentences),
        "rarest word": math.log1p(min(counts[word] for word in name)),
        "name in title": bool(in_title),
        "concept in title": found.title in sentences,
        "concept in summary": len(places),
        "first in summary": min((place for place in places if place), default=2),
        "last in summary": max(places, default=-1),
        **{
            f"concept in {zone}": math.log1p(zones[zone])
            for zone in ("introduction", "methods", "results", "discussion", "caption", "table")
        },
        "concept beside study": math.log1p(
            sum(not _STUDY_WORDS.isdisjoint(each.words) for each in sentences)
        ),
        "abbreviated": sum(map(_is_abbreviated, mentions)) / max(1, len(mentions)),
        "capitals": sum(each.tokens[0].isupper() for each in mentions) / max(1, len(mentions)),
        "same word before": _sameness([each.before(1) for each in mentions]),
        "same word after": _sameness([each.after(1) for each in mentions]),
        "title covered": _covered(found, set(name)),
        "title covered by concept": _covered(found, {word for each in shared for word in each.words}),
        "abstract gain": max(map(found.gain, in_abstract), default=-20),
        **_in_title(found, in_title),
    }


def _in_title(found: Candidates, mentions: Sequence[Mention]) -> dict[str, float]:
    if not mentions:
        return {"title gain": -20}
    best = max(mentions, key=found.gain)
    logits = [-9, *found.logits[found.title].tolist(), -9]
    return {
        "title gain": found.gain(best),
        "title weakest": min(logits[best.start + 1 : best.end + 1]),
        "title before": logits[best.start],
        "title after": logits[best.end + 1],
        "title place": best.start / len(found.title.words),
    }


def _covered(found: Candidates, words: set[str]) -> float:
    """The share of what the tagger takes for the trait in the title."""
    weights = sigmoid(found.logits[found.title])
    return float(weights[[word in words for word in found.title.words]].sum() / (weights.sum() + 0.1))


def _is_abbreviated(mention: Mention) -> bool:
    origins = mention.sentence.origins[mention.start : mention.end]
    return len(set(origins)) < len(origins)


def _sameness(neighbours: Sequence[Words]) -> float:
    """Near 1 for a piece of a longer name."""
    counts = Counter(each for each in neighbours if each and each[0] not in FILLERS)
    return max(counts.values(), default=0) / (len(neighbours) + 1)
