"""A corpus with something of every kind, so that each screen shows all its links and controls."""

from contextlib import suppress
from pathlib import Path

from snowsift.client import Client, InvalidArgument
from snowsift.demo import gwas
from snowsift.text.identity import sentence_id
from snowsift.v1.corpus_pb2 import ImportProblem
from snowsift.v1.gwas_pb2 import GwasEntry
from snowsift.v1.snowball_pb2 import Concept
from tests.registry import SMOKES, trained_table
from tests.support import HARMLESS, UNRECORDED, new_concept, put, write_files

GWAS_MODEL = (Path(__file__).parents[1] / "gwas" / "format-1.zip").read_bytes()
CUT_PDF = b"%PDF-1.7\n"
FELL = "There is no documentation of her fall on the wet floor of the ward."


def stock(site, client, corpus, folder):
    """Fills the corpus. Ann and Bob disagree on UNRECORDED, and Cy has settled their dispute on FELL."""
    trained_table(client, corpus, folder)
    details = {"type": "Letter", "date": "2020-02-01", "metadata": {"Ward": "Süd"}}
    put(client, corpus, "Letter.txt", f"{UNRECORDED}\n\n{FELL}\n\n{HARMLESS}", case_id="A-1", **details)
    put(client, corpus, "twin.txt", HARMLESS, case_id="A-2")
    client.merge_cases(corpus, "A-2", "A-1", force=True)
    client.update_case(corpus, "A-1", fields={"Region": "Île"})
    with suppress(InvalidArgument):
        put(client, corpus, "cut.pdf", CUT_PDF, case_id="A-1")
    client.report_import_problem(corpus, "k", ImportProblem(state=ImportProblem.STATE_CUT_OFF, source="old"))

    concept = new_concept(client, corpus)
    new_concept(client, corpus, name="untouched")
    with (
        Client(site.address, home=site.home, user="Ann") as ann,
        Client(site.address, home=site.home, user="Bob") as bob,
    ):
        for text in (UNRECORDED, FELL, HARMLESS):
            ann.answer(concept, sentence_id(text), text != HARMLESS)
        client.train(concept)
        client.move_threshold(concept, 1, threshold=0.4)
        client.promote(concept, 2)
        for text in (UNRECORDED, FELL):
            bob.answer(concept, sentence_id(text), "no")
    with Client(site.address, home=site.home, user="Cy") as cy:
        cy.answer(concept, sentence_id(FELL), "yes", settles=True)
    client.create_audit(concept, 1, size=30)
    client.update_concept(concept, Concept(definition="Narrower."))
    client.exclude(corpus, sentence_id(SMOKES))

    for name in ("m", "n"):
        client.import_gwas_model(f"{corpus}/gwasModels/{name}", GWAS_MODEL)
    article = write_files(folder, {"7.txt": gwas.plain_text(gwas.study(str(gwas.FIRST_PMID)))}) / "7.txt"
    client.add_gwas_entry(article, GwasEntry(traits=[{"name": "Gout"}]), corpus=corpus)
    return concept
