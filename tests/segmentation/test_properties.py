"""In seeded random documents, a sentence equals its span, and only scraps and dropped text are in none."""

import random
import re
import textwrap
from collections import Counter

import pytest

from snowsift.segmentation.model import MAX_SENTENCE_CHARACTERS
from snowsift.segmentation.segmenter import SegmentedDocument, split_text
from snowsift.segmentation.trained.training import train
from snowsift.text.identity import sentence_id
from tests.segmentation.samples import FINDINGS, NOTICE, boxed, labelled, paged, plain

WORDS = (
    "the The nurse Dr. b.i.d. mg. docu- well- end. End? 1. (a) 7 42 Name: PLAN: Page of .,A \xe9 \U0001f600"
)
PHRASES = ["the nurse did not write down the", "\n\nCOPY\n\n", "\n\n1 See it.\f", "Tel 555-010-0142", NOTICE]
ODD = [*"-\u2022,;\u201d*\0\t\r\xa0\xb2\u0663\u0301\u0130\u4e2d\u3002\u05d0\u2028", "...", "_____", "  "]
SCRAP_WORDS = re.compile(r"(?:[aA\xe9\W_0-9]|of|Name|Page)*")
TOKENS = [*WORDS.split(), *PHRASES, *ODD, *["\n", "\n\n", "\f"] * 5]


@pytest.mark.parametrize("seed", range(4))
def test_random_tokens(seed):
    chance, trained = random.Random(seed), train(labelled())
    for _ in range(100):
        text = "".join(
            t + chance.choice([" ", " ", ""]) for t in chance.choices(TOKENS, k=chance.randrange(120))
        )
        with_boxes = paged(
            *([boxed(block, chance.random()) for block in page.split("\n\n")] for page in text.split("\f"))
        )
        options = chance.choice([{}, {}, {"keep_all": True}, {"trained": trained}])
        check(plain(text), **options)
        check(with_boxes, **options)
        found = split_text(text)
        assert all(sentence.text == text[sentence.start : sentence.end] for sentence in found)
        check_that_only_scraps_are_left(text, found)


@pytest.mark.parametrize("unit", ["1", ". ", "a.", "1. ", "A ", "(", "x-\n", "7\n\n", "!?", ",A"])
def test_endless_runs(unit):
    check(plain(unit * (45_000 // len(unit) ** 2)))


@pytest.mark.parametrize("with_boxes", [True, False])
def test_printed_and_misread_text_gives_its_sentences_back(with_boxes):
    for seed in range(40):
        chance = random.Random(seed)
        written = [[sentence(chance) for _ in range(chance.randint(1, 5))] for _ in range(14)]
        pages = printed(written, chance, with_boxes)
        found = [" ".join(each.text.split()) for each in check(pages)]
        assert found == [each for paragraph in written for each in paragraph], seed


def sentence(chance):
    first, second, third = (each[:-1] for each in chance.sample(FINDINGS, 3))
    return f"{first}, and {second[0].lower()}{second[1:]} although {third[0].lower()}{third[1:]}."


def printed(paragraphs, chance, with_boxes):
    """Returns the text as pages, each with a fax banner, a header with one wrong character, and a number."""
    width, height = chance.randint(45, 90), chance.randint(8, 14)
    rows = [row for each in paragraphs for row in (*textwrap.wrap(" ".join(each), width), "")]
    bodies = ["\n".join(rows[at : at + height]).strip() for at in range(0, len(rows) - 1, height)]
    pages = []
    for number, body in enumerate(bodies, 1):
        header = list("Riverside General Hospital Discharge Summary")
        header[chance.randrange(1, len(header))] = chance.choice("1lI0ce")
        blocks = [
            (f"03/04/2021 10:{number:02} FAX 555-010-0199 P.{number:03}", 0.01),
            ("".join(header), 0.09),
        ]
        top = 0.2
        for block in body.split("\n\n"):
            blocks.append((block, top))
            top += 0.02 * (block.count("\n") + 2)
        pages.append([*blocks, (str(number), 0.93)])
    if with_boxes:
        return paged(*([boxed(*block) for block in page] for page in pages))
    return plain("\f".join("\n\n".join(text for text, _ in page) for page in pages))


def alphanumeric(text):
    return "".join(filter(str.isalnum, text))


def visible(text):
    return "".join(text.replace("\0", "").split())


def check_that_only_scraps_are_left(text, found, keep_all=False):
    edges = [0, *(edge for each in found for edge in (each.start, each.end)), len(text)]
    left = " ".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    assert not alphanumeric(left) if keep_all else SCRAP_WORDS.fullmatch(left), left


def check(pages, **options):
    document = SegmentedDocument(pages, **options)
    found, paragraphs = list(document.sentences()), list(document.paragraphs())
    end = 0
    for index, each in enumerate(found):
        assert each.text == document.text[each.start : each.end] == each.text.strip()
        assert (each.index, each.sentence_id) == (index, sentence_id(each.text))
        assert alphanumeric(each.text)
        assert len(each.text) <= MAX_SENTENCE_CHARACTERS
        assert each.start >= end
        assert each.page == each.regions[0].page >= 1
        end = each.end
    assert "\0" not in document.text
    check_that_only_scraps_are_left(document.text, found, options.get("keep_all"))

    # Order within a page is ignored, since a footnote moves to the end of the sentence that it interrupts.
    read = Counter(
        (page.number, character)
        for page in pages
        for block in page.paragraphs
        for line in block.lines
        for character in visible(line.text)
    )
    assert Counter((each.page, character) for each in paragraphs for character in visible(each.text)) == read
    kept = "\n".join(each.text for each in paragraphs if not each.drop_reason)
    # Only a hyphen that broke a word at the end of a line may go.
    assert visible(kept).replace("-", "") == visible(document.text).replace("-", "")
    assert (Counter(kept) - Counter(document.text))["-"] <= kept.count("-\n")
    assert not (options.get("keep_all") and any(each.drop_reason for each in paragraphs))
    return found
