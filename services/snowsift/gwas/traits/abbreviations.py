"""Spells out the abbreviations that an article defines (Schwartz and Hearst, 2003)."""

import re
from collections.abc import Sequence
from dataclasses import replace

from snowsift.gwas.text import TokenizedSentence, Words, normalized_word, tokens_of

_DEFINITION = re.compile(r"[(\[]((?=[\w-]*[A-Z])[^\W_][\w-]{1,9})[)\];,]")


def long_form(short: str, before: Words) -> Words:
    """Returns the fewest last words that hold the abbreviation's letters in order.

    The first letter must start a word.

    Example:
        >>> long_form("BMI", ("loci", "for", "body", "mass", "index"))
        ('body', 'mass', 'index')
    """
    letters = re.sub(r"[\W_]", "", short.removesuffix("s")).lower()
    for count in range(1, min(len(before), len(letters) + 5, 2 * len(letters)) + 1):
        text = " ".join(before[-count:]).lower()
        rest = iter(text[1:])
        if text[0] == letters[0] and all(letter in rest for letter in letters[1:]):
            return before[-count:] if len(text) > len(short) + 2 else ()
    return ()


def defined(sentences: Sequence[TokenizedSentence]) -> dict[Words, Words]:
    """Returns the tokens of each long form, by those of its abbreviation. The first definition holds."""
    forms: dict[Words, Words] = {}
    for sentence in sentences:
        for match in _DEFINITION.finditer(sentence.text):
            before = tokens_of(sentence.text[max(0, match.start() - 200) : match.start()])
            if long := long_form(match[1], before):
                forms.setdefault(tokens_of(match[1].removesuffix("s")), long)
    return forms


def spelt_out(sentences: Sequence[TokenizedSentence]) -> list[TokenizedSentence]:
    forms = defined(sentences)
    forms |= {(*short[:-1], short[-1] + "s"): long for short, long in forms.items()}
    first = {short[0] for short in forms}
    return [
        sentence if first.isdisjoint(sentence.tokens) else _spelt(sentence, forms) for sentence in sentences
    ]


def _spelt(sentence: TokenizedSentence, forms: dict[Words, Words]) -> TokenizedSentence:
    tokens: list[str] = []
    origins: list[int] = []
    at = 0
    while at < len(sentence.tokens):
        options = (sentence.tokens[at : at + size] for size in (3, 2, 1))
        short = next((option for option in options if option in forms), sentence.tokens[at : at + 1])
        long = forms.get(short, short)
        # Where it is defined, the long form stands there already.
        if short not in forms or list(map(normalized_word, tokens[-len(long) :])) != list(
            map(normalized_word, long)
        ):
            tokens += long
            origins += [at] * (len(long) - 1) + [at + len(short) - 1]
        at += len(short)
    return replace(sentence, tokens=tuple(tokens), words=tuple(map(normalized_word, tokens)), origins=origins)
