import gzip
import hashlib
import json

import numpy as np
import pytest

from snowsift import errors
from snowsift.embedding.encoder import EncoderInfo, TextVectors
from snowsift.simulation import Plan, reviewing, simulate
from snowsift.simulation.benchmark import load_benchmark
from snowsift.simulation.concept_set import part_of
from tests.learning.synthetic import DIMENSION, corpus, vector

CORPUS = corpus(3, prevalence=0.06)
CONCEPTS = {"cued": {"definition": "Has a cue.", "seeds": ["cue0", "cue1", "cue unheard of"]}}
GOOD_LINE = b'{"doc": "a", "n": 0, "text": "One.", "labels": []}\n'


class SyntheticEncoder:
    def __init__(self, fingerprint="one"):
        self.info = EncoderInfo("synthetic", fingerprint, DIMENSION, 128, "mean")
        self.seen = set()

    def encode(self, texts):
        self.seen.update(texts)
        return TextVectors(np.array([vector(text) for text in texts], np.float32), ())


def write(folder, labels=lambda doc, text: ["cued"] * ("cue" in text), concepts=CONCEPTS):
    lines = [
        json.dumps({"doc": doc, "n": n, "text": text, "labels": labels(doc, text)})
        for doc, texts in CORPUS.texts.items()
        for n, text in enumerate(texts)
    ]
    (folder / "sentences.jsonl.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    (folder / "concepts.json").write_text(json.dumps(concepts))
    return lines


def run(folder, encoder=None, cache=None, concepts=(), budget=60, **plan):
    encoder = encoder or SyntheticEncoder()
    return simulate(folder, Plan(budget=budget, **plan), encoder=encoder, cache=cache, concepts=concepts)


def test_a_simulation_recovers_the_truth_whatever_the_form_of_the_file(tmp_path):
    lines = write(tmp_path)
    result = run(tmp_path)
    assert set(result["mean"]) == {
        "pr_auc",
        "f1_max",
        "f1",
        "document_f1",
        "count_error",
        "found",
        "documents",
    }
    assert result["mean"].items() <= result["concepts"]["cued"].items()
    assert min(result["mean"][key] for key in ("pr_auc", "f1", "document_f1")) > 0.9
    assert result["mean"]["count_error"] < 0.1
    assert result["concepts"]["cued"]["answers"] == 60
    (tmp_path / "sentences.jsonl.gz").unlink()
    (tmp_path / "sentences.jsonl").write_bytes(
        "\r\n\r\n".join(["", *reversed(lines), ""]).encode("utf-8-sig")
    )
    (tmp_path / "concepts.json").write_text(json.dumps(CONCEPTS), encoding="utf-8-sig")
    assert run(tmp_path) == json.loads(json.dumps(result))


def test_the_splits_follow_the_protocol_and_dev_never_encodes_test_text(tmp_path):
    write(tmp_path)
    digests = {doc: hashlib.sha256(doc.encode()).digest() for doc in CORPUS.texts}
    test = {doc for doc in digests if digests[doc][0] % 3 == 0}
    development = {doc for doc in digests.keys() - test if digests[doc][1] % 3 == 0}
    encoder = SyntheticEncoder()
    tuning = load_benchmark(tmp_path, encoder=encoder, cache=None, dev=True)
    assert (set(tuning.held_out), set(tuning.pool.keys)) == (development, digests.keys() - test - development)
    assert not encoder.seen & {text for doc in test for text in CORPUS.texts[doc]}
    reporting = load_benchmark(tmp_path, encoder=encoder, cache=None)
    assert (set(reporting.held_out), set(reporting.pool.keys)) == (test, digests.keys() - test)


@pytest.mark.parametrize("budget", [3, 35])
def test_the_budget_counts_seed_results(budget):
    outcome = reviewing.review_sentences(CORPUS.benchmark(), "cued", CORPUS.answer, Plan(budget=budget))
    assert (len(outcome.questions), len(outcome.labels), outcome.stop) == (budget, budget, "budget")


def test_only_the_paper_is_told_the_prior(tmp_path, monkeypatch):
    write(tmp_path)
    priors = []

    monkeypatch.setattr(reviewing, "train", lambda benchmark, concept, given, plan: priors.append(plan.prior))
    run(tmp_path), run(tmp_path, recipe="paper")
    in_pool = [text for doc, texts in CORPUS.texts.items() if part_of(doc) != "test" for text in texts]
    assert priors == [None, np.mean(["cue" in text for text in in_pool])]


def test_the_supervised_baseline_learns_from_a_random_sample(tmp_path):
    write(tmp_path)
    result = run(tmp_path, recipe="supervised", budget=300)["mean"]
    assert result["pr_auc"] > 0.8 and result["found"] < 30


def test_a_review_cut_short_is_incomplete(tmp_path):
    write(tmp_path)
    short, long = (run(tmp_path, budget=budget)["concepts"]["cued"] for budget in (25, 150))
    assert short["incomplete"] and not long["incomplete"]


def test_a_concept_without_test_positives_is_listed_and_one_never_found_counts(tmp_path):
    write(
        tmp_path,
        lambda doc, text: ["unfound" if part_of(doc) == "test" else "untested"] * ("cue" in text),
        {"unfound": CONCEPTS["cued"], "untested": CONCEPTS["cued"]},
    )
    result = run(tmp_path)
    assert (list(result["skipped"]), list(result["concepts"])) == (["untested"], ["unfound"])
    assert (result["mean"]["found"], result["mean"]["f1"], result["concepts"]["unfound"]["trained"]) == (
        0,
        0,
        False,
    )
    with pytest.raises(errors.InvalidArgument, match="nothing to measure"):
        run(tmp_path, concepts=["untested"])


def test_vectors_are_cached_by_encoder_without_text_and_survive_damage(tmp_path):
    write(tmp_path)
    cache, sentences = tmp_path / "cache", set(CORPUS.sentences())

    def encodes(fingerprint):
        encoder = SyntheticEncoder(fingerprint)
        assert run(tmp_path, encoder=encoder, cache=cache, budget=5) == expected
        return bool(encoder.seen & sentences)

    expected = run(tmp_path, budget=5)
    assert [encodes("one"), encodes("one"), encodes("two")] == [True, False, True]
    for piece in cache.rglob("*.vectors"):
        assert CORPUS.sentences()[0].encode() not in piece.read_bytes()
        piece.write_bytes(piece.read_bytes()[:100])
    assert [encodes("one"), encodes("one")] == [True, False]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (GOOD_LINE + b"\n{oops\n", "line 3: not JSON"),
        (GOOD_LINE + b'"caf\xe9"', "line 2: not UTF-8"),
        (b"[]", "line 1: expected an object"),
        (GOOD_LINE.replace(b'"text"', b'"body"'), 'line 1: "text" must'),
        (GOOD_LINE.replace(b"One.", b"\\ud800"), 'line 1: "text" must'),
        (GOOD_LINE.replace(b"0", b'"0"'), 'line 1: "n" must'),
        (GOOD_LINE.replace(b"[]", b'"cued"'), 'line 1: "labels" must'),
        (GOOD_LINE * 2, "line 2: its document already has"),
        (gzip.compress(GOOD_LINE, mtime=0)[:-12], "cut short"),
        (b"", "no sentences"),
    ],
)
def test_a_bad_line_is_named(tmp_path, content, message):
    write(tmp_path)
    (tmp_path / "sentences.jsonl.gz").write_bytes(content)
    with pytest.raises(errors.InvalidArgument, match=rf"sentences\.jsonl\.gz.*{message}"):
        run(tmp_path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{\n\n oops", "line 3: not JSON"),
        ("[]", "expected an object"),
        ('{"cued": {"seeds": "cue0"}}', "'cued' needs \"seeds\""),
        ('{"cued": {"seeds": ["?"]}}', "seed 1 of 'cued'"),
    ],
)
def test_bad_concepts_are_named(tmp_path, content, message):
    write(tmp_path)
    (tmp_path / "concepts.json").write_text(content)
    with pytest.raises(errors.InvalidArgument, match=rf"concepts\.json.*{message}"):
        run(tmp_path)


def test_a_bad_folder_is_named(tmp_path):
    def refusal(folder):
        with pytest.raises(errors.InvalidArgument) as refused:
            run(folder)
        return refused.value.message

    assert "no such folder" in refusal(tmp_path / "absent")
    assert "has no sentences.jsonl.gz" in refusal(tmp_path)
    (tmp_path / "sentences.jsonl").write_bytes(GOOD_LINE)
    assert "concepts.json: No such file" in refusal(tmp_path)
    (tmp_path / "concepts.json").write_text(json.dumps(CONCEPTS))
    assert "add documents" in refusal(tmp_path)


@pytest.mark.parametrize(
    ("field", "value"), [("budget", 0), ("trials", 2), ("recipe", "best"), ("concepts", ["other"])]
)
def test_a_bad_setting_names_its_field(tmp_path, field, value):
    write(tmp_path)
    with pytest.raises(errors.InvalidArgument) as refusal:
        run(tmp_path, **{field: value})
    assert refusal.value.field == field
