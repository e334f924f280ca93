"""The gwas training table."""

import json
import tarfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from snowsift.cli import gwas as gwas_commands
from snowsift.cli.output import write_table
from snowsift.client import FailedPrecondition, InvalidArgument, NotFound, accepted
from snowsift.demo import gwas as demo
from snowsift.gwas.catalog import Catalog
from snowsift.gwas.reading.catalog_reader import read_catalog
from snowsift.gwas.training_table import entry_rows
from snowsift.runtime.rpc.channels import Channel
from snowsift.v1 import gwas_pb2 as pb
from snowsift.v1.gwas_pb2_grpc import GwasServiceStub
from tests.support import only_on_sqlite, write_files

PMID, NEXT = str(demo.FIRST_PMID), str(demo.FIRST_PMID + 1)
GOUT = {"traits": [{"name": "Gout"}]}
FINNS = {"stage": "initial", "ancestry": "European", "individual_count": 1200, "countries": ["Finland"]}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fictional")
    demo.write(folder)
    write_files(folder, {"nameless.txt": demo.plain_text(demo.study(PMID)), "empty.txt": ""})
    with tarfile.open(folder / "two.tar", "w") as archive:
        for pmid in (PMID, NEXT):
            archive.add(article(folder, pmid), article(folder, pmid).name)
    return folder


def article(data, pmid):
    return next(data.glob(f"*/{pmid}.*"))


def test_an_entry_is_added_once_corrected_exported_and_deleted(client, connect, corpus, data, tmp_path):
    empty = client.export_gwas_entries(corpus=corpus)
    assert [(each.table, len(each.rows)) for each in empty] == [("studies", 0), ("ancestry", 0)]
    with ThreadPoolExecutor(4) as pool:
        paths = [article(data, PMID)] * 4
        first, *_ = pool.map(
            lambda path: client.add_gwas_entry(path, pb.GwasEntry(**GOUT), corpus=corpus), paths
        )
    assert (first.name, first.file) == (f"{corpus}/gwasEntries/{PMID}", paths[0].name) and first.title
    other = client.add_gwas_entry(data / "two.tar", pb.GwasEntry(pmid=NEXT, **GOUT), corpus=corpus)
    assert other.file == article(data, NEXT).name
    corrected = pb.GwasEntry(
        traits=[
            {"name": " Urate,\tserum", "term": "urate, total", "uri": "http://x/1"},
            {"name": "Gout in diabetes", "term": "gout, diabetes", "uri": "http://x/2, http://x/3"},
        ],
        samples=[
            FINNS,
            {"stage": "replication", "ancestry": "NR", "countries": ["Korea, Republic of", "NR"]},
        ],
    )
    changed = connect("second").update_gwas_entry(PMID, corrected, corpus=corpus)
    assert (changed.updater, changed.traits[0].name, changed.title) == ("second", "Urate, serum", first.title)
    assert list(client.gwas_entries(corpus=corpus)) == [changed, other]

    files = {}
    for table in client.export_gwas_entries(corpus=corpus):
        write_table(
            path := tmp_path / f"{table.table}.csv", [table.columns, *(row.cells for row in table.rows)]
        )
        files[table.table] = [(path, path.name)]
    read, learned = read_catalog(files), entry_rows.added(Catalog(()), [changed, other])
    assert [replace(row, where="") for row in read.studies] == list(learned.studies)
    assert [replace(row, where="") for row in read.samples] == list(learned.samples)
    assert [term.label for term in learned.studies[1].terms] == ["gout", "diabetes"]
    assert (len(read.studies), len(read.samples)) == (3, 2)

    client.delete_gwas_entry(PMID, corpus=corpus)
    with pytest.raises(NotFound, match=f"no article {PMID}"):
        client.gwas_entry(PMID, corpus=corpus)


def test_a_late_repeat_takes_back_no_later_change(client, corpus, data, endpoint):
    channel = Channel(endpoint.address, peer="Snowsift", token=endpoint.token, timeout=600)
    stub, text = GwasServiceStub(channel.grpc), (data / "nameless.txt").read_bytes()
    piece = pb.GwasFilePiece(file_name="a.txt", role="ROLE_ARTICLES", size_bytes=len(text), chunk=text)
    create = pb.CreateGwasEntryRequest(
        parent=corpus, gwas_entry={"pmid": "7", **GOUT}, request_id="c", piece=piece
    )
    name = stub.CreateGwasEntry(iter([create])).name
    update = pb.UpdateGwasEntryRequest(gwas_entry={"name": name, "samples": [FINNS]}, request_id="u")
    assert stub.UpdateGwasEntry(update).traits[0].name == "Gout"
    latest = client.update_gwas_entry("7", pb.GwasEntry(traits=[{"name": "Asthma"}]), corpus=corpus)
    assert stub.CreateGwasEntry(iter([create])) == stub.UpdateGwasEntry(update) == latest
    stub.DeleteGwasEntry(delete := pb.DeleteGwasEntryRequest(name=name, request_id="d"))
    again = client.add_gwas_entry(data / "nameless.txt", latest, corpus=corpus)
    stub.DeleteGwasEntry(delete)
    assert client.gwas_entry("7", corpus=corpus) == again
    channel.close()


@only_on_sqlite
@pytest.mark.parametrize(
    ("file", "entry", "cause"),
    [
        ("nameless.txt", GOUT, "states no PubMed id"),
        ("empty.txt", GOUT, "is empty"),
        ("two.tar", GOUT, "holds 2 articles"),
        ("two.tar", {"pmid": "7", **GOUT}, "has the PubMed id 7"),
        ("two.tar", {"pmid": "PMC7", **GOUT}, "is a number"),
        ("two.tar", {}, "1 to 100 traits"),
        ("two.tar", {"traits": [{"name": "NR"}]}, "needs a name"),
        ("two.tar", {"traits": [{"name": "Gout", "term": "gout"}]}, "needs its URI"),
        ("two.tar", {**GOUT, "samples": [FINNS | {"ancestry": "Finnish"}]}, "ancestry must be one of"),
        ("two.tar", {**GOUT, "samples": [FINNS | {"individual_count": -1}]}, "number of individuals"),
    ],
)
def test_a_bad_entry_is_refused(client, corpus, data, file, entry, cause):
    with pytest.raises(InvalidArgument, match=cause):
        client.add_gwas_entry(data / file, pb.GwasEntry(**entry), corpus=corpus)
    assert not list(client.gwas_entries(corpus=corpus))


@only_on_sqlite
def test_a_model_learns_from_the_entries_in_place_of_their_rows(client, corpus, data, endpoint):
    model = f"{corpus}/gwasModels/own"

    def train(*options):
        arguments = ["train", model, "--use-entries", "--format", "jsonl", "--server", endpoint.address]
        result = CliRunner(env={"SNOWSIFT_TOKEN": endpoint.token}).invoke(
            gwas_commands.app, [*arguments, *map(str, options)], catch_exceptions=False
        )
        assert result.exit_code == 0
        return json.loads(result.stdout)["articles"]

    with pytest.raises(FailedPrecondition, match="training table has 0"):
        client.train_gwas(model, use_entries=True)
    pmids = [str(demo.FIRST_PMID + number) for number in range(client.gwas_info().min_articles + 1)]
    for pmid in pmids[:-1]:
        trait = {"name": demo.study(pmid).trait.name, "term": "corrected", "uri": f"http://x/{pmid}"}
        client.add_gwas_entry(article(data, pmid), pb.GwasEntry(traits=[trait]), corpus=corpus)
    assert train() == len(pmids) - 1
    sent = [part for pmid in pmids[-2:] for part in ("--articles", article(data, pmid))]
    assert train(*sent, "--studies", data / "studies.tsv") == len(pmids)
    *_, replaced, added = client.gwas_articles(client.gwas_model(model).operation)
    assert "training table" in replaced.cause and added.state == pb.GwasArticle.STATE_READY

    (found,) = client.extract_gwas(f"{model}/versions/1", article(data, PMID))
    entry = client.add_gwas_entry(article(data, PMID), accepted(found.extraction), corpus=corpus)
    assert (entry.traits[0].name, entry.traits[0].term) == (demo.study(PMID).trait.name, "corrected")
