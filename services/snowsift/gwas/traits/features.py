"""These features hold what the article as a whole says for each candidate name."""

import math
from collections import Counter
from collections.abc import Sequence

from snowsift.curation.weak.trees import Row
from snowsift.gwas.text import Mention, Words, word_set
from snowsift.gwas.traits.candidates import Candidates
from snowsift.gwas.traits.names import FILLERS
from snowsift.learning.arrays import Array, sigmoid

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


def rows(candidates: Candidates, contexts: Array) -> list[Row]:
    """Returns a row for each of `candidates.names`, given the log odds from their contexts."""
    counts = Counter(word for sentence in candidates.sentences for word in sentence.words)
    own = [
        _known(candidates, name) | _placed(candidates, name, counts) | {"context": log_odds}
        for name, log_odds in zip(candidates.names, contexts[:, 0].tolist(), strict=True)
    ]
    for feature in _COMPARED:
        values = [row[feature] for row in own]
        for row in own:
            row[f"{feature}, rank"] = sum(value > row[feature] for value in values)
            row[f"{feature}, behind"] = max(values) - row[feature]
    spelt = [f" {' '.join(name)} " for name in candidates.names]
    for row, name in zip(own, spelt, strict=True):
        known = [(other, rival) for other, rival in zip(spelt, own, strict=True) if other != name]
        longer = [rival for other, rival in known if name in other]
        shorter = [rival for other, rival in known if other in name]
        for label, others in (("longer", longer), ("shorter", shorter)):
            entered = [rival for rival in others if rival["publications"]]
            row[f"{label} known in title"] = sum(rival["name in title"] for rival in entered)
            row[f"{label} hit rate"] = max((rival["hit rate"] for rival in entered), default=0)
            for feature in ("title gain", "context"):
                row[f"{label} {feature}"] = max(
                    (rival[feature] - row[feature] for rival in others), default=-30
                )
            for part, some in (("known", entered), ("any", others)):
                most = max((rival["name count"] for rival in some), default=0)
                row[f"{label} {part} count"] = most - row["name count"]
    best = {
        "treatment": sum(
            word in _TREATMENT_WORDS for sentence in candidates.summary for word in sentence.words
        ),
        "best lead": max(candidates.leads.values(), default=0),
        "best hit rate in title": max((row["hit rate"] * row["name in title"] for row in own), default=0),
    }
    return [row | best for row in own]


def _known(candidates: Candidates, name: Words) -> dict[str, float]:
    dictionary = candidates.knowledge.dictionary
    entry, concept = dictionary.by_key.get(name), dictionary.concept(name)
    right, seen = candidates.knowledge.titles.hits.get(" ".join(name), (0, 0))
    content = set(name) - FILLERS or set(name)
    return {
        "publications": entry.publications if entry else 0,
        "curated": entry.curated if entry else 0,
        "is synonym": bool(entry and entry.is_synonym),
        "has term": bool(entry and entry.uri),
        "is usual": candidates.knowledge.usual_names.get(concept) == name,
        "titles seen": seen,
        "hit rate": (right + 0.5) / (seen + 1) if entry else 0,
        "lead": candidates.leads.get(concept, 0),
        "words": len(name),
        "letters": sum(map(len, name)),
        "fillers": len(set(name) - content),
        "words in title": len(content & candidates.title_words),
        "share in title": len(content & candidates.title_words) / len(content),
        "share in summary": len(content & candidates.summary_words) / len(content),
        "is response": name[0] == "response",
    }


def _placed(candidates: Candidates, name: Words, counts: Counter[str]) -> dict[str, float]:
    mentions = candidates.mentions.get(name, [])
    shared = candidates.by_concept.get(candidates.knowledge.dictionary.concept(name), [])
    sentences = list(dict.fromkeys(mention.sentence for mention in shared))
    zones = Counter(sentence.zone for sentence in sentences)
    in_title = [mention for mention in mentions if mention.sentence is candidates.title]
    in_abstract = [
        mention for mention in mentions if mention.sentence in candidates.logits and mention not in in_title
    ]
    places = [
        at / len(candidates.summary)
        for at, sentence in enumerate(candidates.summary)
        if sentence in sentences
    ]
    return {
        "name count": math.log1p(len(mentions)),
        "concept count": math.log1p(len(sentences)),
        "concept density": len(sentences) / len(candidates.sentences),
        "rarest word": math.log1p(min(counts[word] for word in name)),
        "name in title": bool(in_title),
        "concept in title": candidates.title in sentences,
        "concept in summary": len(places),
        "first in summary": min((place for place in places if place), default=2),
        "last in summary": max(places, default=-1),
        **{
            f"concept in {zone}": math.log1p(zones[zone])
            for zone in ("introduction", "methods", "results", "discussion", "caption", "table")
        },
        "concept beside study": math.log1p(
            sum(not _STUDY_WORDS.isdisjoint(sentence.words) for sentence in sentences)
        ),
        "abbreviated": sum(map(_is_abbreviated, mentions)) / max(1, len(mentions)),
        "capitals": sum(mention.tokens[0].isupper() for mention in mentions) / max(1, len(mentions)),
        "same word before": _sameness([mention.before(1) for mention in mentions]),
        "same word after": _sameness([mention.after(1) for mention in mentions]),
        "title covered": _covered(candidates, set(name)),
        "title covered by concept": _covered(
            candidates, {word for mention in shared for word in mention.words}
        ),
        "abstract gain": max(map(candidates.gain, in_abstract), default=-20),
        **_in_title(candidates, in_title),
    }


def _in_title(candidates: Candidates, mentions: Sequence[Mention]) -> dict[str, float]:
    if not mentions:
        return {"title gain": -20}
    best = max(mentions, key=candidates.gain)
    logits = [-9, *candidates.logits[candidates.title].tolist(), -9]
    return {
        "title gain": candidates.gain(best),
        "title weakest": min(logits[best.start + 1 : best.end + 1]),
        "title before": logits[best.start],
        "title after": logits[best.end + 1],
        "title place": best.start / len(candidates.title.words),
    }


def _covered(candidates: Candidates, words: set[str]) -> float:
    """Returns the share that these words have of what the tagger takes for the trait in the title."""
    weights = sigmoid(candidates.logits[candidates.title])
    return float(weights[[word in words for word in candidates.title.words]].sum() / (weights.sum() + 0.1))


def _is_abbreviated(mention: Mention) -> bool:
    origins = mention.sentence.origins[mention.start : mention.end]
    return len(set(origins)) < len(origins)


def _sameness(neighbours: Sequence[Words]) -> float:
    """Returns how often the same word stands beside a name, which is near 1 for a piece of a longer name."""
    counts = Counter(words for words in neighbours if words and words[0] not in FILLERS)
    return max(counts.values(), default=0) / (len(neighbours) + 1)
