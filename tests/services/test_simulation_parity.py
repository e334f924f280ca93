import gzip
import json
from functools import partial

import pytest

from snowsift import dependencies
from snowsift.demo.letters import is_lack_of_documentation, load_letters
from snowsift.learning.models.calibration import Evidence
from snowsift.simulation import Plan, reviewing
from snowsift.simulation.benchmark import load_benchmark
from snowsift.v1.inference_pb2 import STATUS_FLAGGED
from tests.support import DEFINITION, SEEDS, new_concept, only_on_sqlite, put, review_all


@only_on_sqlite
@pytest.mark.parametrize(
    ("recipe", "aim"),
    [
        ("default", "sentences"),
        ("supervised", "documents"),
        pytest.param("paper", "sentences", marks=pytest.mark.slow),
    ],
)
def test_simulate_and_the_services_ask_the_same_questions_and_give_the_same_scores(
    client, corpus, settings, tmp_path, recipe, aim
):
    seeds = [*SEEDS, "charting was omitted entirely"]
    letters = {letter.path.rpartition(".")[0]: letter.sentences for letter in load_letters()}
    # Sentences as the services split them, so that both sides start from the same ones.
    for name, sentences in letters.items():
        (tmp_path / "letter.txt").write_text("\n\n".join(sentences))
        letters[name] = [each.text for each in client.read_file(tmp_path / "letter.txt")[0].sentences]
    with gzip.open(tmp_path / "sentences.jsonl.gz", "wt") as file:
        for name, sentences in letters.items():
            for n, text in enumerate(sentences):
                print(
                    json.dumps(
                        {"doc": name, "n": n, "text": text, "labels": ["c"] * is_lack_of_documentation(text)}
                    ),
                    file=file,
                )
    (tmp_path / "concepts.json").write_text(json.dumps({"c": {"definition": DEFINITION, "seeds": seeds}}))

    plan = Plan(recipe, budget=50, aim=aim, prior=0.1, trials=1)
    gold = load_benchmark(tmp_path, encoder=dependencies.encoders(settings).get(plan.vectors), cache=None)
    simulated = reviewing.review_sentences(gold, "c", partial(gold.gold, "c"), plan)
    model = reviewing.train(gold, "c", simulated, plan)

    for name in reversed(gold.pool.keys):
        put(client, corpus, name, "\n\n".join(letters[name]))
    concept = new_concept(client, corpus, seeds, recipe=recipe, budget=50, prior=0.1, aim=aim)
    asked, _ = review_all(client, concept)
    assert len(asked) > 30
    assert [(q.sentence_id, q.document_id, q.index) for q in asked] == [
        (p.sentence_id, p.document, p.index) for p in simulated.questions
    ]

    client.train(concept, trials=1)
    assert client.export_model(concept) == model.to_bytes()
    assert gold.held_out
    for name, features in gold.held_out.items():
        scores = model.score(features)
        (served,) = client.predict(concept, ["\n\n".join(letters[name])], ignore_answers=True)
        assert served.summary.best.score == scores.max()
        flagged = {index: score for index, score in enumerate(scores) if score >= model.threshold}
        is_called = model.call(Evidence.of(scores))
        assert (served.summary.status == STATUS_FLAGGED) == is_called
        flagged |= {scores.argmax(): scores.max()} if is_called else {}
        assert {each.occurrence.index: each.score for each in served.findings} == flagged
