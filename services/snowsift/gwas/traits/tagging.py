"""The paper's CRF variant takes its mentions from a tagger that learned from the dictionary's matches."""

import re
from collections.abc import Iterator, Sequence

from snowsift.curation.weak.crf import Crf, Span
from snowsift.gwas.text import Mention, TokenizedArticle, TokenizedSentence, longest
from snowsift.gwas.traits.names import Dictionary

_SENTENCES = 30
"""The tagger learns from this many of an article's first sentences."""


def train(texts: Sequence[TokenizedArticle], dictionary: Dictionary) -> Crf:
    """Fits the tagger. Half of the sentences hide the dictionary, or the tagger would only copy it."""
    return Crf.fit(
        (
            _features(sentence, _known(sentence, dictionary) if number % 2 else []),
            _known(sentence, dictionary),
        )
        for text in texts
        for number, sentence in enumerate(text.sentences[:_SENTENCES])
    )


def candidates(sentences: Sequence[TokenizedSentence], dictionary: Dictionary, crf: Crf) -> Iterator[Mention]:
    for sentence in sentences:
        if sentence.zone != "table":
            spans = crf.spans(_features(sentence, _known(sentence, dictionary)))
            yield from (Mention(sentence, start, end) for start, end in spans)


def _known(sentence: TokenizedSentence, dictionary: Dictionary) -> list[Span]:
    return [(mention.start, mention.end) for mention in longest(dictionary.mentions(sentence))]


def _features(sentence: TokenizedSentence, known: Sequence[Span]) -> list[list[str]]:
    marks = {at: "begins" if at == start else "inside" for start, end in known for at in range(start, end)}
    words = ("", *sentence.words, "")
    return [
        [
            f"word {words[at + 1]}",
            f"before {words[at]}",
            f"after {words[at + 2]}",
            f"ending {words[at + 1][-3:]}",
            f"shape {token.isupper():d}{token.istitle():d}{bool(re.search('[0-9]', token)):d}",
            f"known {marks.get(at)}",
        ]
        for at, token in enumerate(sentence.tokens)
    ]
