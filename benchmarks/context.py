"""ConText's flags beside those of medspaCy and pyConTextNLP."""

import hashlib
import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.common import precision_recall_f1, print_table, records
from snowsift.text.context import context

ATTRIBUTES = ("negated", "historical", "hypothetical")
CATEGORIES = ("negated_existence", "historical", "hypothetical")
"""The peers' names for the attributes."""

Flags = tuple[bool, ...]
Flagger = Callable[[str, int, int], Flags]


class Mention(NamedTuple):
    sentence: str
    start: int
    end: int
    truth: Flags

    @property
    def in_test(self) -> bool:
        """The data names no reports. Hashing the sentence keeps its repeats and its mentions together."""
        return hashlib.sha256(" ".join(self.sentence.lower().split()).encode()).digest()[0] % 2 == 0


def load(data: Path) -> list[Mention]:
    """Without the few mentions that are not found in their sentence."""
    return [
        Mention(
            row["sentence"],
            row["start"],
            row["end"],
            tuple(name in (row["negation"], row["temporality"]) for name in ATTRIBUTES),
        )
        for row in records(data / "context" / "mentions.jsonl.gz")
        if row["start"] is not None and row["start"] >= 0
    ]


def with_snowsift(sentence: str, start: int, end: int) -> Flags:
    found = context(sentence, start, end)
    return tuple(getattr(found, name) for name in ATTRIBUTES)


def medspacy_flagger(nlp: Any) -> Flagger:
    component = nlp.get_pipe("medspacy_context")

    def flag(sentence: str, start: int, end: int) -> Flags:
        doc = nlp.make_doc(sentence)
        for token in doc:
            token.is_sent_start = token.i == 0
        doc.ents = [doc.char_span(start, end, label="MENTION", alignment_mode="expand")]
        found = {modifier.category.lower() for modifier in component(doc).ents[0]._.modifiers}
        return tuple(category in found for category in CATEGORIES)

    return flag


def pycontext_flagger(rules: Sequence[Any]) -> Flagger:
    """Its package has no triggers, so it gets the phrases of medspaCy's."""
    from pyConTextNLP.itemData import contextItem
    from pyConTextNLP.pyConText import ConTextMarkup
    from pyConTextNLP.tagObject import tagObject

    modifiers = [contextItem((rule.literal, rule.category, "", rule.direction)) for rule in rules]

    def flag(sentence: str, start: int, end: int) -> Flags:
        markup = ConTextMarkup()
        markup.setRawText(sentence)
        markup.cleanText()
        markup.markItems(modifiers, mode="modifier")
        target = tagObject(contextItem(("mention", "mention", "", "")), "target", markup.getScope(), tagid=1)
        # Its offsets are into the text with single spaces.
        target.setSpan([len(re.sub(r"\s+", " ", sentence[:offset])) for offset in (start, end)])
        markup.add_node(target, category="target")
        markup.pruneMarks()
        markup.applyModifiers()
        # Its own `isModifiedByCategory` fails on NetworkX 2 and later.
        return tuple(any(tag.isA(name) for tag in markup.predecessors(target)) for name in CATEGORIES)

    return flag


def f1_scores(mentions: Sequence[Mention], flags: Sequence[Flags]) -> list[float]:
    scores = []
    for index in range(len(ATTRIBUTES)):
        given, wanted = [each[index] for each in flags], [mention.truth[index] for mention in mentions]
        right = sum(a and b for a, b in zip(given, wanted, strict=True))
        scores.append(precision_recall_f1(right, sum(given), sum(wanted))[2])
    return scores


def run(data: Path) -> None:
    import medspacy

    nlp = medspacy.load(medspacy_enable=["medspacy_tokenizer", "medspacy_context"])
    flaggers = {
        "Snowsift": with_snowsift,
        "medspaCy": medspacy_flagger(nlp),
        "pyConTextNLP": pycontext_flagger(nlp.get_pipe("medspacy_context").rules),
    }
    mentions = load(data)
    parts = {
        "test": [mention for mention in mentions if mention.in_test],
        "development": [mention for mention in mentions if not mention.in_test],
        "all": mentions,
    }
    found, rates = {}, []
    for name, flag in flaggers.items():
        start = time.process_time()
        found[name] = {each: flag(each.sentence, each.start, each.end) for each in mentions}
        rates.append([name, f"{len(mentions) / (time.process_time() - start):,.0f}"])
    print_table(
        ["Part", "Mentions", "Method", *(f"F1 {name}" for name in ATTRIBUTES)],
        (
            [part, len(chosen), name, *f1_scores(chosen, [found[name][each] for each in chosen])]
            for part, chosen in parts.items()
            for name in flaggers
        ),
    )
    print_table(["Method", "Mentions a CPU second"], rates)
