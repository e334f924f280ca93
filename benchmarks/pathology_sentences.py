"""Sentences that are broken mid-phrase, in pathology reports that have a full stop after every printed line.

The rule that judges a stop knows no capitals and no list of words, which are what the splitter goes by. It
counts how the two words around the stop stand together in the other reports.
"""

import random
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import print_table, records
from snowsift.segmentation.segmenter import split_text

LEAST_COUNT = 2
LABELS = (
    "meemmmeeeeeemmmeeeeeememeememnmeeeenemmmnemeemneeemmmemmeeeeeemmmeemmememmeeeeeeemmemeemmeeemeeemmee"
    "ennemmememeemmeememeenennmeeeemenmeeemnmeemmmmeemeemeeeeemeeeemeeememeeemmemmmmmmeeemeemmmeememmeemn"
    "memmeeeemeeeeememneenmmemmmneeeemmeeemeeemeeneeeeemeeeememmemeeeeeeeeenmeeenmmeeemnemeeeeeenenmmemme"
)
"""These are model labels for a random sample of the held-out stops: mid-phrase, an end, or neither."""

_WORD = r"[^\W\d_]{2,}|\d+\.\d+"
_PAIR = re.compile(rf"\b({_WORD})([,;)\"]*\.?) (?=[(\"]?({_WORD}))", re.IGNORECASE)
"""Single letters and whole numbers are no words here, since they mostly number the items of a list."""

Ends = Callable[[str], Iterable[int]]


class Stop(NamedTuple):
    report: int
    end: int
    """This is the offset just after the full stop."""
    joined: int
    """So many times, the other reports have the same two words with no stop between them."""
    parted: int

    @property
    def is_mid_phrase(self) -> bool:
        return self.joined >= LEAST_COUNT and self.joined > self.parted

    @property
    def is_end(self) -> bool:
        return self.parted >= LEAST_COUNT and not self.joined


def is_development(name: str) -> bool:
    """Returns whether a report is in the half that rules may be tuned on."""
    return sha256(name.encode()).digest()[0] % 2 == 0


def run(data: Path) -> None:
    reports = records(data / "tables" / "pathology" / "documents.jsonl.gz")
    texts = [report["text"] for report in reports]
    held_out = [at for at, report in enumerate(reports) if not is_development(report["doc"])]
    stops = list(judged_stops(texts, held_out))
    labelled = list(zip(sample(stops), LABELS, strict=True))
    mid_phrase, ends = ([stop for stop, label in labelled if label == wanted] for wanted in "me")
    flagged = [label for stop, label in labelled if stop.is_mid_phrase]
    print(
        f"{len(held_out)} held-out reports have {len(stops):,} stops. In a model-labelled sample of "
        f"{len(LABELS)}, the rule flags {len(flagged)}. Those are {flagged.count('m')} of the "
        f"{len(mid_phrase)} that are mid-phrase, and {flagged.count('e')} of the {len(ends)} that are ends.\n"
    )
    print_table(
        [
            *("Splitter", "Sentences", "Broken mid-phrase", "Run past an end"),
            *("Labelled mid-phrase, and split", "Labelled an end, and joined"),
        ],
        (
            [name, *_measure({at: sorted(split(texts[at])) for at in held_out}, stops, mid_phrase, ends)]
            for name, split in _splitters()
        ),
    )


def judged_stops(texts: Sequence[str], wanted: Iterable[int]) -> Iterator[Stop]:
    """Yields each full stop between two words of the wanted reports."""
    counts = Counter(key for text in texts for key, _ in _pairs(text))
    for at in wanted:
        pairs = list(_pairs(texts[at]))
        own = Counter(key for key, _ in pairs)
        for (first, second, has_stop), end in pairs:
            if has_stop:
                keys = (first, second, False), (first, second, True)
                yield Stop(at, end, *(counts[key] - own[key] for key in keys))


def sample(stops: Sequence[Stop]) -> list[Stop]:
    return random.Random(0).sample(stops, len(LABELS))


def _pairs(text: str) -> Iterator[tuple[tuple[str, str, bool], int]]:
    """Yields each two neighbouring words, and where the first ends. All numbers count as one word."""
    for pair in _PAIR.finditer(text):
        first, second = ("0" if word[0].isdigit() else word.lower() for word in (pair[1], pair[3]))
        yield (first + pair[2].rstrip("."), second, pair[2].endswith(".")), pair.end(2)


def _measure(
    found: dict[int, list[int]], stops: Sequence[Stop], mid_phrase: Sequence[Stop], ends: Sequence[Stop]
) -> list[str]:
    def sentence_of(stop: Stop) -> tuple[int, int]:
        return stop.report, bisect_left(found[stop.report], stop.end)

    def is_split(stop: Stop) -> bool:
        at = sentence_of(stop)[1]
        return found[stop.report][at : at + 1] == [stop.end]

    count = sum(map(len, found.values()))
    broken = sum(stop.is_mid_phrase and is_split(stop) for stop in stops)
    run_on = len({sentence_of(stop) for stop in stops if stop.is_end and not is_split(stop)})
    return [
        *(f"{count:,}", f"{broken / count:.1%}", f"{run_on / count:.1%}"),
        f"{sum(map(is_split, mid_phrase))} of {len(mid_phrase)}",
        f"{sum(not is_split(stop) for stop in ends)} of {len(ends)}",
    ]


def _splitters() -> Iterator[tuple[str, Ends]]:
    yield "Snowsift", lambda text: [sentence.end for sentence in split_text(text)]

    import nupunkt
    import PyRuSH
    import pysbd
    from loguru import logger

    def trimmed(spans: Callable[[str], Iterable[tuple[int, int]]]) -> Ends:
        return lambda text: {start + len(text[start:end].rstrip()) for start, end in spans(text)}

    yield "nupunkt", trimmed(nupunkt.sent_spans)
    segmenter = pysbd.Segmenter(language="en", clean=False, char_span=True)
    yield "pysbd", trimmed(lambda text: [(each.start, each.end) for each in segmenter.segment(text)])
    logger.disable("PyRuSH")
    rush = PyRuSH.RuSH(str(Path(PyRuSH.__file__).parents[1] / "conf" / "rush_rules.tsv"))
    yield "PyRuSH", trimmed(lambda text: [(each.begin, each.end) for each in rush.segToSentenceSpans(text)])
