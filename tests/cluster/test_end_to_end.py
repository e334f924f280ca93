from concurrent.futures import ThreadPoolExecutor

import pytest

from deploy.cluster import sender
from deploy.cluster.layout import INBOX
from snowsift.client import Client, CuratedFiles
from snowsift.demo import gwas, letters
from snowsift.names import storage_key
from snowsift.runtime.storage.blobs import Blobs
from snowsift.search.backends import open_index
from tests import pages
from tests.mirror import Mirror
from tests.support import SEEDS, eventually, new_concept, put_letters, review_all

pytestmark = pytest.mark.slow
# Another build of ONNX Runtime can move a stored 8-bit vector by one step.
SCORE_TOLERANCE = 1e-3


def whole_job(client, folder):
    """Returns the questions of a review, and its model's findings in the corpus and in new scans."""
    concept = new_concept(client, "whole-job", [*SEEDS, "not recorded"], budget=50)
    asked, _ = review_all(client, concept)
    client.promote(concept, client.train(concept).version)
    mirror = Mirror(client, "whole-job", concept)
    eventually(lambda: mirror.catch_up() is not None and len(mirror.scored) == 12)
    assert mirror.agrees()
    new = [
        finding
        for path in sorted(folder.glob("new/*/*"))
        for finding in client.predict_file(concept, path).findings
    ]
    assert new
    return {each.sentence_id for each in asked}, [*client.findings(concept), *new]


def test_scans_give_the_same_findings_embedded_and_on_the_cluster(cluster, client, tmp_path):
    letters.write_letters(tmp_path / "letters")
    letters.write_letters(tmp_path / "new", new=True)
    messages = sender.messages_for(tmp_path / "letters", cluster.inbox, INBOX, "whole-job")
    receipts = sender.deliver(cluster.intake.url, cluster.outbox, messages)
    assert {receipt["outcome"] for receipt in receipts} == {"OUTCOME_ADDED"}
    asked_there, found_there = whole_job(client, tmp_path)

    with Client(home=tmp_path / "home") as embedded, ThreadPoolExecutor(3) as pool:

        def upload(message):
            embedded.import_file(
                "whole-job", cluster.inbox / message["path"], document_id=message["id"], case=message["case"]
            )

        list(pool.map(upload, messages))
        asked_here, found_here = whole_job(embedded, tmp_path)

    assert asked_there == asked_here and len(found_here) > 10
    assert [each.score for each in found_there] == pytest.approx(
        [each.score for each in found_here], abs=SCORE_TOLERANCE
    )
    for finding in [*found_there, *found_here]:
        finding.ClearField("score")
    assert found_there == found_here


def test_eight_reviewers_on_the_cluster_lose_no_answer(cluster, client):
    put_letters(client, client.create_corpus("crowd"))
    concept = new_concept(client, "crowd", budget=160)

    def work(reviewer):
        with Client(cluster.address, home=cluster.home, user=reviewer) as own:
            return [(reviewer, each.sentence_id) for each in review_all(own, concept)[0]]

    with ThreadPoolExecutor(8) as pool:
        given = sorted(pair for own in pool.map(work, "abcdefgh") for pair in own)
    assert sorted((each.reviewer, each.occurrence.sentence_id) for each in client.answers(concept)) == given
    assert len({sentence for _, sentence in given}) == 160


def test_the_index_on_the_search_server_is_rebuilt_from_the_database(cluster, client):
    put_letters(client, client.create_corpus("reindexed"))
    before = [hit.occurrence for hit in client.search("reindexed", "documentation")]
    open_index(cluster.stores.opensearch.url).drop(storage_key("corpora/reindexed"))
    assert [hit.occurrence for hit in client.search("reindexed", "documentation")] == before != []
    client.rebuild_index("reindexed")
    assert [hit.occurrence for hit in client.search("reindexed", "documentation")] == before


def test_a_gwas_model_is_trained_through_the_queue_and_extracts_through_the_gateway(
    cluster, client, tmp_path
):
    gwas.write(tmp_path)
    first, *others = sorted((tmp_path / "articles").iterdir())[:15]
    pdf = pages.write_text_pdf(tmp_path / f"{first.stem}.pdf", [gwas.plain_text(gwas.study(first.stem))])
    files = CuratedFiles([pdf, *others], tmp_path / "studies.tsv", tmp_path / "ancestry.tsv")
    model = client.train_gwas("small", files, recipe="paper")
    assert model.article_count == len(list(client.gwas_articles(model.operation))) == 15
    (found,) = client.extract_gwas("small", pdf)
    assert found.extraction.traits[0].name == gwas.study(first.stem).trait.name
    blobs = Blobs(cluster.settings()["SNOWSIFT_BLOB_URL"])
    assert [key.split("/")[2] for key in blobs.keys(f"corpora/{storage_key('corpora/gwas')}")] == [
        "gwasModels"
    ]
