"""Model files last for good. If a pinned value changes, stored models break: add a format, do not edit it."""

import hashlib
import io
import json
import math
import subprocess
import sys
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from snowsift import errors
from snowsift.learning.arrays import pack, unpack
from snowsift.learning.features.featurization import featurize
from snowsift.learning.models.headed import HeadedScorer
from snowsift.learning.models.model import EncoderSpec, Model
from snowsift.learning.models.scorers import LinearScorer, NetworkScorer, by_bucket
from snowsift.text.outline import Outline


def floats(*values):
    return np.array(values, np.float32)


ENCODER = EncoderSpec("pinned", "0123abcd", 2, 256, "mean")
TEXTS = ["No documentation.", "Caf\u00e9 \ufb01led_2", "no, NO"]
DOCUMENT = featurize(TEXTS, floats([1, 0], [0, 2], [-1, 0]))
NO, DOCUMENTATION = 307747, 817191

LINEAR = Model(
    "default",
    1,
    ENCODER,
    0.5,
    LinearScorer(
        vector_weights=floats([0.5, 1], [-0.25, 0.5]),
        term_weights=by_bucket([NO, DOCUMENTATION], floats(0.5, 1)),
        idf=by_bucket([NO, DOCUMENTATION], floats(3, 4)),
        position_weights=floats(0, 0.75),
        window=floats([1, 0.5], [0.5, 0.5]),
        bias=-1.0,
        full_length=5,
    ),
)
NETWORK = Model(
    "paper",
    1,
    ENCODER,
    0.25,
    NetworkScorer(
        mean=floats(0, 0.5),
        deviation=floats(0.5, 1),
        l2_normalize=False,
        activation="relu",
        layers=((floats([1, -1], [2, 0]), floats(0, 0.5)), (floats([1], [-0.5]), floats(-0.25))),
    ),
)


def sigmoids(*logits):
    return pytest.approx([1 / (1 + math.exp(-logit)) for logit in logits], abs=1e-6)


def edited(model, edit):
    with zipfile.ZipFile(io.BytesIO(model.to_bytes())) as archive:
        manifest = json.loads(archive.read("model.json"))
        tensors, _ = unpack(archive.read("weights.safetensors"))
    edit(manifest, tensors)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("model.json", json.dumps(manifest))
        archive.writestr("weights.safetensors", pack(tensors))
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("model", "digest"),
    [
        (LINEAR, "96ad1004599c790f763da595bf2e962473b04c561613461cb3baa54156c6c885"),
        (NETWORK, "ae65abbd984dc0edca7a94be3c3425ff61d6091a6492931961072f876268955d"),
    ],
    ids=["linear", "network"],
)
def test_the_bytes_are_pinned(model, digest):
    assert hashlib.sha256(model.to_bytes()).hexdigest() == digest
    assert Model.from_bytes(model.to_bytes()).to_bytes() == model.to_bytes()


def test_the_features_are_pinned():
    assert DOCUMENT.terms.buckets.tolist() == [
        307747,
        712140,
        817191,
        76590,
        341717,
        592034,
        624817,
        625665,
        202696,
        307747,
    ]
    assert DOCUMENT.terms.counts.tolist() == [1, 1, 1, 1, 1, 1, 1, 1, 1, 2]
    assert DOCUMENT.codes.tolist() == [[127, 0], [0, 127], [-127, 0]]


def test_linear_scores_are_pinned():
    own = [-1 + 0.5 + (3 * 0.5 + 4 * 1) / 5, -1 - 0.25, -1 - 0.5 + 0.5]
    window = [(0.5 * 0.5 - 0.5) / 1, (1 - 0.5) / 1.5, (0.5 + 0.5) / 1.5]
    margins = [own[i] + 0.5 * (window[i] + 0.75 * (i + 0.5) / 3) for i in range(3)]
    model = Model.from_bytes(LINEAR.to_bytes())
    assert model.score(DOCUMENT).dtype == np.float32
    assert model.score(DOCUMENT) == sigmoids(*margins)
    assert model.score(featurize(TEXTS[:1], floats([1, 0]))) == sigmoids(own[0])


def test_headed_scores_are_pinned():
    tables = (by_bucket([NO], floats(weight)) for weight in (1, 2, 4, 16))
    scorer = HeadedScorer.extending(LINEAR.scorer, *tables, floats(8, 0, 0, 0), floats(0, 7))
    model = Model.from_bytes(replace(LINEAR, scorer=scorer).to_bytes())
    window = [0.5, (3 / 5 + 0.5) / 1.5, 0.5 * 3 / 5 / 1.5]
    heading = [0, 2 * 3 / math.sqrt(9 + 16 + 1), 0]
    section, length = [0, 4, 8], [1, math.log2(3), 1]
    keyword = [16 * ("no" in text.lower().split()) for text in TEXTS]
    added = [0.5 * window[i] + heading[i] + section[i] + length[i] + keyword[i] for i in range(3)]
    margins = model.scorer.document_margins(DOCUMENT.under(Outline([1, 2], ["No", "Denies"])))
    assert margins - LINEAR.scorer.document_margins(DOCUMENT) == pytest.approx(added, abs=1e-5)


def test_network_scores_are_pinned():
    # The hidden units are (1, 0), (1, 0.5) and (0, 2.5).
    assert Model.from_bytes(NETWORK.to_bytes()).score(DOCUMENT) == sigmoids(0.75, 0.5, -1.5)


@pytest.mark.parametrize("model", [LINEAR, NETWORK])
def test_an_empty_document_has_no_scores_and_other_vectors_are_refused(model):
    assert model.score(featurize([], np.zeros((0, 2), np.float32))).shape == (0,)
    with pytest.raises(errors.FailedPrecondition, match="2 dimensions"):
        model.score(featurize(["One."], floats([1, 2, 3])))


def test_a_moved_threshold_is_stored_as_a_score_would_be():
    assert Model.from_bytes(replace(LINEAR, threshold=0.1).to_bytes()).threshold == float(np.float32(0.1))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda manifest, _: manifest.update(format_version=2), "format version 2"),
        (lambda manifest, _: manifest["features"]["terms"].update(bits=22), "feature specification"),
        (lambda manifest, _: manifest["scorer"].update(kind="forest"), "kind 'forest'"),
    ],
)
def test_a_newer_file_is_refused(edit, message):
    with pytest.raises(errors.FailedPrecondition, match=f"{message}.*Upgrade"):
        Model.from_bytes(edited(LINEAR, edit))


def test_unknown_keys_are_ignored():
    data = edited(LINEAR, lambda manifest, _: (manifest.update(note=""), manifest["encoder"].update(note="")))
    assert Model.from_bytes(data).to_bytes() == LINEAR.to_bytes()


@pytest.mark.parametrize(
    "data",
    [
        b"",
        LINEAR.to_bytes()[:-40],
        LINEAR.to_bytes().replace(b"pinned", b"pinnde"),
        edited(LINEAR, lambda manifest, _: manifest.update(threshold=2)),
        edited(LINEAR, lambda _, tensors: tensors.pop("idf")),
        edited(LINEAR, lambda _, tensors: tensors.update(idf=floats(np.nan, 1))),
        edited(NETWORK, lambda _, tensors: tensors.update(mean=floats(1, 2, 3))),
    ],
    ids=["empty", "cut", "checksum", "threshold", "missing", "nan", "shape"],
)
def test_a_damaged_file_is_refused(data):
    with pytest.raises(errors.InvalidArgument) as refusal:
        Model.from_bytes(data)
    assert refusal.value.reason == "MODEL_DAMAGED"


def test_loading_and_scoring_need_no_learning_library():
    script = (
        "import sys; from snowsift.learning.models.model import Model;"
        "Model.from_bytes(sys.stdin.buffer.read());"
        "print(*{'sklearn', 'tensorflow', 'keras'} & set(sys.modules))"
    )
    assert not subprocess.check_output([sys.executable, "-c", script], input=NETWORK.to_bytes()).strip()
