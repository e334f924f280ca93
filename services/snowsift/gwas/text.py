"""This module splits an article into sentences of words, and finds phrases in them."""

import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice, pairwise

from snowsift.documents.model import Block, BlockKind, Section
from snowsift.gwas.article import Article
from snowsift.gwas.results import Passage

Words = tuple[str, ...]

WINDOW = 10
_CONTEXT_CHARACTERS = 400
"""A passage keeps this many characters on each side of its mention."""
_TOKEN = re.compile(
    r"\d{1,3}(?:[, \u00a0\u2009\u202f]\d{3})+(?![^\W_]|\.\d)|\d+[.\u00b7]\d+|U\.[SK]\.(?:A\.)?"
    r"|(?!(?<=\w['\u2019])s\b)[^\W_]+|%"
)
# Citation numbers may follow the full stop.
_GAP = re.compile(r"(?<!\bal)(?<!\b[A-Z])(?<!\bvs)(?<!\bSt)(?<!\be\.g)[.!?][\d,\u2013-]{0,20}\s+(?=[A-Z])")
# Some work is quadratic in the length of a sentence or of the summary.
_PIECE = re.compile(r".{1,2000}(?!\S)|.{1,2000}")
_LONGEST_SUMMARY = 40
_SAME = {"i": "1", "ii": "2", "iii": "3"}
_BRITISH = re.compile(r"[ao](?=e[a-z]{3})|(?<=[a-z]{3}o)u(?=r(?:al)?$)")


@lru_cache(maxsize=1 << 17)
def normalized_word(token: str) -> str:
    """Returns the token without its case, accents, plural, British spelling or thousands separators."""
    letters = unicodedata.normalize("NFKD", token.casefold())
    if re.fullmatch(r"[\d, ]+|u\.[sk]\.(a\.)?", letters):
        return re.sub("[,. ]", "", letters)
    word = "".join(letter for letter in letters if not unicodedata.combining(letter))
    word = re.sub("ies$", "y", word).removesuffix("s") if len(word) > 3 else word
    return _SAME.get(word) or _BRITISH.sub("", word)


def tokens_of(text: str) -> Words:
    return tuple(map(sys.intern, _TOKEN.findall(text)))


def words_of(text: str) -> Words:
    return tuple(map(normalized_word, _TOKEN.findall(text)))


def word_set(text: str) -> frozenset[str]:
    return frozenset(words_of(text))


def mask_numbers(words: Words) -> list[str]:
    """Returns the words with each number of several characters replaced by up to four "#"."""
    return ["#" * min(len(word), 4) if word[0].isdigit() and len(word) > 1 else word for word in words]


@dataclass(frozen=True, eq=False)
class TokenizedSentence:
    """A TokenizedSentence is a sentence or a table's row, with its tokens and their folded words."""

    block: Block
    text: str
    tokens: Words
    words: Words
    place: float
    """This is the sentence's position in the article, from 0 to 1."""
    place_in_section: float
    origins: Sequence[int] = ()
    """If abbreviations are spelt out, this gives the token of `text` that each word stands for."""

    @property
    def section(self) -> Section:
        return self.block.section

    @property
    def zone(self) -> str:
        """Returns the sentence's section, or its kind of block if it is in a table or a caption."""
        return self.section if self.block.kind == BlockKind.PARAGRAPH else self.block.kind

    def spans(self) -> list[tuple[int, int]]:
        """Returns the start and the end of each word in `text`."""
        spans = [match.span() for match in _TOKEN.finditer(self.text)]
        return [spans[origin] for origin in self.origins] or spans


@dataclass(frozen=True, slots=True)
class Mention:
    """A Mention is a span of a sentence. `start` and `end` count words."""

    sentence: TokenizedSentence
    start: int
    end: int

    @property
    def words(self) -> Words:
        return self.sentence.words[self.start : self.end]

    @property
    def tokens(self) -> Words:
        return self.sentence.tokens[self.start : self.end]

    def before(self, count: int = WINDOW) -> Words:
        return self.sentence.words[max(0, self.start - count) : self.start]

    def after(self, count: int = WINDOW) -> Words:
        return self.sentence.words[self.end : self.end + count]

    def spelling(self) -> str:
        if self.sentence.origins:
            return " ".join(self.tokens)
        passage = self.passage()
        return passage.text[passage.start : passage.end]

    def passage(self) -> Passage:
        spans, block = self.sentence.spans(), self.sentence.block
        start, end = spans[self.start][0], spans[self.end - 1][1]
        first = max(0, start - _CONTEXT_CHARACTERS)
        text = self.sentence.text[first : end + _CONTEXT_CHARACTERS]
        return Passage(block.section, block.heading[:_CONTEXT_CHARACTERS], text, start - first, end - first)


def passages(mentions: Iterable[Mention]) -> tuple[Passage, ...]:
    """Returns the passages of the first three mentions, with at most one from each sentence."""
    first: dict[TokenizedSentence, Mention] = {}
    for mention in mentions:
        first.setdefault(mention.sentence, mention)
    return tuple(mention.passage() for mention in islice(first.values(), 3))


class TokenizedArticle:
    def __init__(self, article: Article) -> None:
        self.pmid = article.pmid
        pieces = [(block, text) for block in article.blocks for text in _split(block) if _TOKEN.search(text)]
        sizes, seen = Counter(block.section for block, _ in pieces), Counter[Section]()
        self.sentences = []
        for number, (block, text) in enumerate(pieces):
            tokens, within = tokens_of(text), seen[block.section] / sizes[block.section]
            words = tuple(map(normalized_word, tokens))
            self.sentences.append(TokenizedSentence(block, text, tokens, words, number / len(pieces), within))
            seen[block.section] += 1

    @cached_property
    def summary(self) -> list[TokenizedSentence]:
        """Returns the title and the abstract, or the first sentences if there is no abstract."""
        return summary(self.sentences)


def summary(sentences: Sequence[TokenizedSentence]) -> list[TokenizedSentence]:
    marked = [sentence for sentence in sentences if sentence.section in (Section.TITLE, Section.ABSTRACT)]
    has_abstract = any(sentence.section == Section.ABSTRACT for sentence in marked)
    return marked[:_LONGEST_SUMMARY] if has_abstract else list(sentences[:8])


def _split(block: Block) -> list[str]:
    if block.kind == BlockKind.TABLE:
        return _PIECE.findall(block.text)
    gaps = () if block.section == Section.TITLE else _GAP.finditer(block.text)
    edges = [0, *(gap.end() for gap in gaps), len(block.text)]
    return [
        piece.strip() for start, end in pairwise(edges) for piece in _PIECE.findall(block.text, start, end)
    ]


class Phrases:
    """Phrases finds the mentions of a fixed set of phrases in sentences."""

    def __init__(self, phrases: Iterable[Words]) -> None:
        self._whole = set(phrases)
        self._starts = {phrase[:end] for phrase in self._whole for end in range(1, len(phrase) + 1)}
        self._first = {phrase[0] for phrase in self._whole if phrase}

    def mentions(self, sentence: TokenizedSentence) -> Iterator[Mention]:
        """Yields every mention, nested ones too, by start and then by length."""
        words = sentence.words
        for start in [at for at, word in enumerate(words) if word in self._first]:
            end = start + 1
            while end <= len(words) and words[start:end] in self._starts:
                if words[start:end] in self._whole:
                    yield Mention(sentence, start, end)
                end += 1


def longest(mentions: Iterable[Mention]) -> Iterator[Mention]:
    """Yields the longest mentions that do not overlap, from the left.

    The mentions must be those of one sentence, in the order of `Phrases.mentions`.
    """
    end = 0
    for mention in {mention.start: mention for mention in mentions}.values():
        if mention.start >= end:
            end = mention.end
            yield mention
