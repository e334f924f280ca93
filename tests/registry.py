"""A small curated table, whose columns any learner can learn."""

from snowsift.v1.corpus_pb2 import ImportDocumentResponse
from tests.support import HARMLESS, start_put

SITES = {"LUNG": "The bronchus holds a <b>mass</b>.", "SKIN": "The dermis holds a mole."}
SMOKES = "The patient smokes twenty cigarettes a day."
SMOKER = "=Smoker [/y]"


def report(site, smokes=False):
    return "\n\n".join([HARMLESS, SITES[site], *[SMOKES] * smokes])


def put_all(client, corpus, texts, **details):
    """Imports the texts. A document's case is its folder."""
    cases = {id_: id_.rpartition("/")[0] for id_ in texts}
    started = [start_put(client, corpus, id_, texts[id_], case_id=cases[id_], **details) for id_ in texts]
    for operation in started:
        client.wait(operation, ImportDocumentResponse)


def trained_table(client, corpus, folder):
    """Trains `registry` on twenty reports, each of a case of its own, and returns the table's name."""
    facts = {f"r{n:02}": ("LUNG" if n % 2 else "SKIN", n % 4 < 2) for n in range(20)}
    put_all(client, corpus, {f"c{key}/{key}.txt": report(*own) for key, own in facts.items()})
    rows = [
        f"{n},{key},{own[0]},{'Yes' if own[1] else 'No'}" for n, (key, own) in enumerate(facts.items(), 1)
    ]
    (folder / "registry.csv").write_text("\n".join([f"No.,Report,Site,{SMOKER}", *rows]))
    table = client.import_table(f"{corpus}/tables/registry", folder / "registry.csv", key="Report").table.name
    client.train(table)
    return table
