"""This module holds the paper's features and five voters for a mention of a trait."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain

from snowsift.curation.weak.curated import ExtractionTask, rule
from snowsift.curation.weak.sparse_linear import CandidateFeatures, with_pairs
from snowsift.documents.model import Section
from snowsift.gwas.text import Mention, TokenizedSentence, Words, longest
from snowsift.gwas.traits.names import Dictionary, Target, key_of


def candidates(sentences: Sequence[TokenizedSentence], dictionary: Dictionary) -> list[Mention]:
    return [mention for sentence in sentences for mention in longest(dictionary.mentions(sentence))]


def describe(mention: Mention) -> CandidateFeatures:
    before, after = mention.before(), mention.after()
    return CandidateFeatures(
        {
            "mention": chain.from_iterable(_grams(" ".join(mention.words), size) for size in (2, 3, 4)),
            "words": with_pairs([*before, "_", *after]),
            "letters": chain.from_iterable(_grams(word, 4) for word in before + after),
        },
        {f"in {mention.sentence.zone}": 1},
    )


@lru_cache(maxsize=1 << 16)
def _grams(word: str, size: int) -> Words:
    padded = f" {word} "
    return tuple(padded[at : at + size] for at in range(len(padded) - size + 1))


def _overlaps(mention: Mention, names: Iterable[Words]) -> bool:
    own = f" {' '.join(key_of(mention.words))} "
    return any(own in other or other in own for other in (f" {' '.join(name)} " for name in names))


TASK = ExtractionTask[Mention, Target](
    describe,
    {
        "exact": rule(lambda mention, target: key_of(mention.words) in target.curated),
        "substring": rule(lambda mention, target: _overlaps(mention, target.curated)),
        "synonym": rule(lambda mention, target: _overlaps(mention, target.synonyms)),
        "title or abstract": rule(
            lambda mention, _: mention.sentence.section in (Section.TITLE, Section.ABSTRACT)
        ),
        "compound": rule(lambda mention, _: len(mention.words) > 1),
    },
)
