"""Models and answers on their way between sites."""

import io
import json
import uuid
import zipfile

import pytest

from snowsift.client import FailedPrecondition, InvalidArgument, NotFound
from snowsift.text.identity import sentence_id
from snowsift.v1 import snowball_pb2 as pb
from tests.support import HARMLESS, UNRECORDED, new_concept, only_on_sqlite, put, review_all

NEW = "There is no documentation of the pulse in the chart."


@pytest.fixture
def concept(client, corpus):
    put(client, corpus, "a.txt", f"{UNRECORDED} {HARMLESS} It rained all day.")
    return new_concept(client, corpus)


@pytest.fixture
def file(client, concept):
    review_all(client, concept, lambda text: text == UNRECORDED)
    client.train(concept)
    return client.export_model(concept)


def edited(file, edit):
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(file)) as old, zipfile.ZipFile(buffer, "w") as new:
        edit(manifest := json.loads(old.read("model.json")))
        new.writestr("model.json", json.dumps(manifest))
        new.writestr("weights.safetensors", old.read("weights.safetensors"))
    return buffer.getvalue()


def test_a_model_scores_the_same_in_an_empty_corpus_elsewhere(client, concept, file):
    assert not any(word in file for word in (b"documentation", b"bees", sentence_id(UNRECORDED).encode()))
    there = new_concept(client, client.create_corpus(f"c{uuid.uuid4().hex[:12]}"), seeds=[])
    model = client.import_model(there, file)
    assert (model.version, model.imported, model.threshold) == (1, True, client.model(concept).threshold)
    assert client.import_model(there, file) == model and client.export_model(there) == file
    assert client.import_model(concept, file).version == 1
    here_found, there_found = (client.predict(each, [NEW])[0].findings[0] for each in (concept, there))
    assert here_found.score == there_found.score
    assert "imported from a file" in client.report(there)
    with pytest.raises(FailedPrecondition, match="nothing to audit"):
        client.create_audit(there)


def test_a_bad_model_file_is_refused_and_adds_nothing(client, concept, file):
    refused = {
        b"": "MODEL_DAMAGED",
        file[:-30]: "MODEL_DAMAGED",
        edited(file, lambda m: m["recipe"].update(name=["a"])): "MODEL_DAMAGED",
        edited(file, lambda m: m["scorer"]["settings"].update(bias=float("nan"))): "MODEL_DAMAGED",
        edited(file, lambda m: m.update(format_version=2)): "MODEL_TOO_NEW",
        edited(file, lambda m: m["encoder"].update(fingerprint="other")): "ENCODER_MISMATCH",
    }
    for data, reason in refused.items():
        with pytest.raises((InvalidArgument, FailedPrecondition)) as refusal:
            client.import_model(concept, data)
        assert refusal.value.reason == reason
    assert len(list(client.models(concept))) == 1


@only_on_sqlite
def test_a_rollback_returns_to_the_model_promoted_before(client, concept, file):
    for threshold in (0, 1):
        client.move_threshold(concept, 1, threshold=threshold)
    client.promote(concept, 1)
    with pytest.raises(NotFound, match="promoted before"):
        client.promote(concept, "previous")
    for version in (2, 3, 3):
        client.promote(concept, version)
    assert not client.predict(concept, [NEW])[0].findings
    assert [client.promote(concept, "previous").version for _ in range(2)] == [2, 1]
    assert client.predict(concept, [NEW])[0].findings


@only_on_sqlite
def test_imported_answers_keep_their_reviewers_spend_no_budget_and_repeat_harmlessly(client, concept):
    answers = [
        pb.ImportedAnswer(text=UNRECORDED.replace(" ", "\n "), sentence_id="1E+31", verdict=pb.VERDICT_YES),
        pb.ImportedAnswer(text="Not in the corpus.", verdict=pb.VERDICT_YES),
        pb.ImportedAnswer(sentence_id=sentence_id(HARMLESS), verdict=pb.VERDICT_YES, reviewer="one"),
        pb.ImportedAnswer(text=HARMLESS, verdict=pb.VERDICT_NO, reviewer="two", note="Plainly not."),
        pb.ImportedAnswer(term="chart", verdict=pb.VERDICT_YES, negated=True),
    ]
    with pytest.raises(InvalidArgument) as refusal:
        client.import_answers(concept, [*answers, pb.ImportedAnswer(text=HARMLESS)])
    assert refusal.value.field == "answers[5].verdict" and not list(client.answers(concept))
    assert client.import_answers(concept, answers) == pb.ImportAnswersResponse(added_count=4, unknown=[1])
    assert client.import_answers(concept, answers * 300).added_count == 0
    assert client.concept(concept).tally == pb.Tally(yes=1, disputed=1, accepted_terms=1, spent=0)
    assert [(each.reviewer, each.importer, each.origin) for each in client.answers(concept)] == [
        (name, "first", pb.ORIGIN_IMPORT) for name in ("first", "one", "two", "first")
    ]
    client.answer(concept, sentence_id(UNRECORDED), False)
    client.answer_term(concept, "Charts", False)
    assert client.import_answers(concept, answers).added_count == 0
    assert client.concept(concept).tally == pb.Tally(no=1, disputed=1, rejected_terms=1, spent=0)
