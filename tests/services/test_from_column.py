"""A table's yes/no column starts a concept, whose weak examples train and are never answers."""

import uuid
from contextlib import closing

import pytest

from snowsift import app, names
from snowsift.cli.reviewing import concepts as commands
from snowsift.client import AlreadyExists, Client, FailedPrecondition, InvalidArgument, NotFound
from snowsift.internal.v1.snowball_pb2 import GetLabelsRequest, StartConceptRequest, WeakExample
from snowsift.runtime.rpc.peers import Peers
from snowsift.v1.corpus_pb2 import ImportDocumentResponse
from snowsift.v1.snowball_pb2 import Concept, Tally
from snowsift.v1.training_pb2 import CreateConceptFromColumnRequest, Model
from tests.support import HARMLESS, only_on_sqlite, put, start_put

ROOMS = ["hall", "garden", "kitchen", "bathroom", "bedroom", "street", "cellar", "garage"]
ROWS = range(3 * len(ROOMS))


def note(number):
    room = ROOMS[number // 3]
    event = ["slipped and fell", "read a book", "ate her lunch"][number % 3]
    return f"{HARMLESS}\n\nThe patient {event} in the {room}.\n\nHer son lives in house {number} of the town."


@pytest.fixture(scope="module")
def registry(endpoint, tmp_path_factory):
    """A corpus whose table `registry` has a model, and whose table `untrained` has none."""
    file = tmp_path_factory.mktemp("table") / "table.csv"
    rows = [f"n{n}.txt,{'No' if n % 3 else 'Yes'},{'ate' if n % 3 == 2 else 'other'},No" for n in ROWS]
    file.write_text("\n".join(["file,fall y/n,meal,never", *rows]))
    with Client(endpoint.address, token=endpoint.token) as client:
        corpus = client.create_corpus(f"c{uuid.uuid4().hex[:12]}")
        for operation in [start_put(client, corpus, f"n{n}.txt", note(n), case_id=f"p{n}") for n in ROWS]:
            client.wait(operation, ImportDocumentResponse)
        for table in ("untrained", "registry"):
            client.import_table(f"{corpus}/tables/{table}", file)
        client.update_column(f"{corpus}/tables/registry", "never", kind="yes_no")
        client.train(f"{corpus}/tables/registry")
    return corpus


@pytest.fixture
def peers(endpoint):
    with closing(Peers(dict.fromkeys(app.SERVICES, endpoint.address), endpoint.token)) as opened:
        yield opened


def weak_documents(peers, concept):
    return {each.document_id for each in peers.labels.GetLabels(GetLabelsRequest(name=concept)).weak_examples}


@only_on_sqlite
def test_a_column_gives_a_model_and_the_first_questions(client, registry, peers, capsys):
    client.delete_concept(client.create_concept(registry, "falls", "An earlier one.", []).name, force=True)
    client.hold_out(registry, ["n0.txt"])
    commands.create.__wrapped__(
        client, "falls", names.last(registry), "The patient fell.", from_column="registry/fall y/n"
    )
    assert "7 for yes" in "".join(capsys.readouterr())
    concept = f"{registry}/concepts/falls"
    assert "n0.txt" not in weak_documents(peers, f"{concept}~2")
    assert (client.concept(concept).tally, list(client.answers(concept))) == (Tally(), [])
    first = client.model(concept)
    assert (first.positive_count, first.negative_count, first.weak_positive_count) == (0, 0, 7)
    predictions = client.predict(concept, ["The patient slipped and fell in the shop.", HARMLESS])
    assert [bool(each.findings) for each in predictions] == [True, False]
    assert client.create_audit(concept, size=30).learned_count == 7

    question = client.next_batch(concept).questions[0]
    assert "fell" in question.occurrence.text
    client.answer(concept, question.occurrence, False)
    client.hold_out(registry, [held := min({"n3.txt", "n6.txt"} - {question.occurrence.document_id})])
    second = client.train(concept)
    assert (second.negative_count, second.weak_positive_count) == (1, 5)
    with pytest.raises(FailedPrecondition, match="answered yes"):
        client.train(concept, recipe="supervised")
    client.hold_out(registry, ["n0.txt", held], release=True)
    client.delete_concept(concept, force=True)


@only_on_sqlite
def test_a_repeated_request_starts_one_concept_whose_cases_are_called(client, registry, peers):
    request = CreateConceptFromColumnRequest(
        parent=registry,
        concept_id="slips",
        concept=Concept(definition="The patient slipped."),
        table=f"{registry}/tables/registry",
        column="fall y/n",
        request_id="once",
    )
    operation = peers.training.CreateConceptFromColumn(request)
    assert client.wait(operation, Model).name == f"{registry}/concepts/slips/models/1"
    assert peers.training.CreateConceptFromColumn(request).name == operation.name
    cells = {row.case_id: row.cells[0] for row in client.case_rows(registry)}
    assert {case for case, cell in cells.items() if cell.probability > 0.5} == {f"p{n}" for n in ROWS[::3]}
    request.parent = "corpora/another"
    with pytest.raises(InvalidArgument, match="concept's corpus"):
        peers.training.CreateConceptFromColumn(request)


@only_on_sqlite
@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"column": "meal"}, InvalidArgument, "Only a yes/no column"),
        ({"column": "absent"}, InvalidArgument, "no column 'absent'"),
        ({"column": "never"}, FailedPrecondition, "all have the same value"),
        ({"table": "untrained"}, FailedPrecondition, "no model yet"),
        ({"table": "absent"}, NotFound, "no table absent"),
        ({"concept": "Untrained"}, AlreadyExists, "table named untrained"),
        ({"definition": " "}, InvalidArgument, "needs a definition"),
        ({"recipe": "paper"}, InvalidArgument, "cannot start from a column"),
    ],
)
def test_a_refusal_leaves_nothing(client, registry, change, error, message):
    given = {
        "table": "registry",
        "column": "fall y/n",
        "concept": "refused",
        "definition": "A fall.",
    } | change
    before = list(client.concepts(registry)), len(list(client.operations(registry)))
    with pytest.raises(error, match=message):
        client.start_concept_from_column(**given | {"table": f"{registry}/tables/{given['table']}"})
    assert (list(client.concepts(registry)), len(list(client.operations(registry)))) == before


def test_an_example_goes_with_its_document_though_another_holds_the_sentence(client, corpus, peers):
    for name in ("a.txt", "b.txt"):
        put(client, corpus, name, HARMLESS)
    id_ = client.read_document(corpus, "a.txt").sentences[0].sentence_id
    request = StartConceptRequest(
        concept=Concept(name=(concept := f"{corpus}/concepts/weather"), definition="The weather."),
        examples=[WeakExample(sentence_id=id_, document_id=f"{name}.txt") for name in ("a", "b", "gone")],
        validate_only=True,
    )
    peers.labels.StartConcept(request)
    assert not list(client.concepts(corpus))
    request.validate_only = False
    peers.labels.StartConcept(request)
    assert weak_documents(peers, concept) == {"a.txt", "b.txt"}
    client.delete_document(corpus, "a.txt")
    assert weak_documents(peers, concept) == {"b.txt"}
    client.delete_concept(concept, force=True)
    again = client.create_concept(corpus, "sky", "The weather.", ["weather"])
    assert not weak_documents(peers, again.name)
