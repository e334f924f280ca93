"""This module finds where a record writes out a category, and learns which such mentions to believe.

All values share the weights, so `pT2a` teaches how to read `pT4b`, and a value of one row can be found.
"""

import re
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from zlib import crc32

import numpy as np
from scipy.special import expit

from snowsift.curation.categories.terms import TOKEN, WORD_LENGTH, Hashed
from snowsift.curation.records import Record
from snowsift.learning.arrays import Array
from snowsift.learning.models.scorers import Sentence
from snowsift.learning.models.serialization import Tensor
from snowsift.text.context import contexts

_PIECE = re.compile(r"\d+|[^\W\d_]+|\+")
_LOOKALIKES = {"1": "[1lI]", "0": "[0O]"}
_ROMAN = dict(zip("123456789", ("I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"), strict=True))
_ARABIC = {roman.lower(): digit for digit, roman in _ROMAN.items()}
_BEFORE, _AFTER = re.compile(r"[^\W\d_]*$"), re.compile(r"[^\W_]*")
_GAP = r"[\W_]{0,3}"
_LABEL_END = r"(?:[\W_]{1,2}[^\W\d_]{3,10}\)?:)?"
"""In a form, a label's last word can stand before the number, as in "Grade group: 2" for "Grade 2"."""
_WINDOW = 60
_PENALTY = 2
_LARGEST_SCORE = 30


@dataclass(frozen=True, eq=False)
class Mentions:
    """Mentions holds arrays with an entry for each mention in some records."""

    record: Array
    sentence: Array
    """Sentences are counted through a record's documents."""
    value: Array
    features: Hashed

    @classmethod
    def of(cls, records: Sequence[Record], values: tuple[str, ...]) -> "Mentions":
        order = sorted(range(len(values)), key=lambda at: -len(values[at]))
        pattern = re.compile("|".join(f"{_pattern(values[at])}()" for at in order) or "(?!)", re.IGNORECASE)
        places, rows, hashes = array("q"), array("q"), array("I")
        for number, record in enumerate(records if values else ()):
            sentences = [(each, at == len(record) - 1) for at, own in enumerate(record) for each in own]
            for at, (sentence, is_latest) in enumerate(sentences):
                matches = filter(_is_plausible, pattern.finditer(sentence.text))
                found = [(order[(match.lastindex or 1) - 1], match) for match in matches]
                for value, names in _describe(sentence, found) if found else ():
                    names += [f"value {values[value]}", f"latest {is_latest}"]
                    hashes.extend(crc32(name.encode()) for name in names)
                    rows.extend([len(places) // 3] * len(names))
                    places.extend((number, at, value))
        owners, sentence_numbers, value_numbers = np.asarray(places).reshape(-1, 3).T
        features = Hashed.of(np.asarray(rows), np.asarray(hashes), None, len(owners))
        return cls(owners, sentence_numbers, value_numbers, features)

    def take(self, records: Array) -> "Mentions":
        """Returns the mentions in these records, which are numbered anew in this order."""
        own, order = np.flatnonzero(np.isin(self.record, records)), np.argsort(records)
        numbers = order[np.searchsorted(records, self.record[own], sorter=order)]
        return Mentions(numbers, self.sentence[own], self.value[own], self.features.take(own))


@dataclass(frozen=True, eq=False)
class MentionModel:
    """A MentionModel multiplies a value's odds by one plus the sum of its mentions' strengths."""

    hashes: Tensor
    weights: Tensor

    def strengths(self, mentions: Mentions) -> Array:
        return _strengths(mentions.features.under(self.hashes) @ self.weights)

    @classmethod
    def fit(cls, mentions: Mentions, truth: Array, costs: Array) -> "MentionModel":
        """Learns from `truth`, of the shape (records, values), which does not say what a cell rests on."""
        from scipy.optimize import minimize

        hashes = mentions.features.hashes[mentions.features.matrix.getnnz(axis=0) > 1]
        matrix, count = mentions.features.under(hashes), truth.shape[1]
        cells = mentions.record * count + mentions.value

        def loss(point: Array) -> tuple[float, Array]:
            biases, weights = point[:count], point[count:]
            strengths = _strengths(matrix @ weights)
            totals = 1 + np.bincount(cells, strengths, truth.size)
            scores = np.log(totals).reshape(truth.shape) + biases
            errors = (expit(scores) - truth) * costs[:, None]
            slopes = matrix.T @ (errors.ravel()[cells] * strengths / totals[cells])
            value = costs @ (np.logaddexp(0, scores) - truth * scores).sum(axis=1)
            value += _PENALTY * weights @ weights / 2
            return value, np.append(errors.sum(axis=0), slopes + _PENALTY * weights)

        start = np.append(np.log(truth.mean(axis=0) + 1e-3), np.zeros(len(hashes)))
        best = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 50})
        return cls(hashes, best.x[count:].astype(np.float32))


def has_numeral(value: str) -> bool:
    return bool(re.search(r"\d|\b[IVX]+[A-Ca-c]?\b", value))


def _strengths(scores: Array) -> Array:
    return np.asarray(np.exp(scores.astype(float).clip(-_LARGEST_SCORE, _LARGEST_SCORE)))


def _pattern(value: str) -> str:
    """Returns a pattern that allows for other spacing, Roman numerals, and OCR's letters for digits."""
    pieces = [_ARABIC.get(piece, piece) for piece in _PIECE.findall(value.lower())]
    body = "" if pieces else "(?!)"
    for at, piece in enumerate(pieces):
        if at:
            body += _LABEL_END + _GAP if piece.isdigit() and pieces[at - 1].isalpha() else _GAP
        part = "".join(_LOOKALIKES.get(each) or re.escape(each) for each in piece)
        if piece in _ROMAN:
            part = f"{_ROMAN[piece]}(?![IVX])|{piece}" + "|l" * (piece == "1")
        body += f"(?-i:{part})" if piece.isdigit() else part
    if not any(map(str.isdigit, pieces)):
        return rf"\b{body}s?(?!\w)"
    if any(map(str.isalpha, pieces)):
        return rf"(?<!\d){body}(?!\d)"
    return rf"(?:(?=\d)(?<![\d.])|\b(?!\d)){body}(?:(?<=\d)(?!\.?\d)|(?<!\d)(?=[A-C]?\b))"


def _around(match: re.Match[str]) -> tuple[str, str]:
    """Returns the rest of the word before and after a match, up to four characters each."""
    before = _BEFORE.search(match.string, max(0, match.start() - 4), match.start())
    after = _AFTER.match(match.string, match.end(), match.end() + 4)
    return before[0] if before else "", after[0] if after else ""


def _is_plausible(match: re.Match[str]) -> bool:
    """Returns False for a code within an ordinary word, as "T1" would be within "DESCRIPTION"."""
    prefix, suffix = _around(match)
    if any(map(str.isdigit, match[0])):
        return len(prefix) <= 3
    is_word = re.search("[a-z]{3}", suffix) or ((prefix + match[0] + suffix).isupper() and len(suffix) > 1)
    return len(prefix) <= 2 and not is_word


def _shape(text: str) -> str:
    return "".join("9" if c.isdigit() else "A" if c.isupper() else "a" if c.isalpha() else c for c in text)


def _describe(
    sentence: Sentence, found: Sequence[tuple[int, re.Match[str]]]
) -> Iterator[tuple[int, list[str]]]:
    text, rivals = sentence.text, min(3, len({value for value, _ in found}))
    flags = contexts(text, [match.span() for _, match in found], sentence.section)
    for (value, match), context in zip(found, flags, strict=True):
        prefix, suffix = _around(match)
        start, end = match.start() - len(prefix), match.end() + len(suffix)
        before, after = (
            [word[:WORD_LENGTH] for word in TOKEN.findall(side.lower())]
            for side in (text[max(0, start - _WINDOW) : start], text[end : end + _WINDOW])
        )
        form = _shape(match[0]) if len(match[0]) <= WORD_LENGTH else ""
        names = [
            *("bias", f"form {form}", f"prefix {prefix}", f"suffix {suffix}", f"initial {suffix[:1]}"),
            *(f"start {prefix} {form}", f"whole {_shape(prefix)} {form} {_shape(suffix)}"),
            *(f"marks {_shape(text[end : end + 2])}", f"last {before[-1:]}", f"next {after[:1]}"),
            *(f"negated {context.negated}", f"affirmed {context.affirmed}", f"rivals {rivals}"),
            f"section {sentence.section.lower()}",
        ]
        yield value, names + [f"before {w}" for w in before[-6:]] + [f"after {w}" for w in after[:3]]
