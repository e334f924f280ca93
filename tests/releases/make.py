"""Writes the fixtures of one release: a store, a backup, a model file of each kind, and what they gave.

It also writes an image of the public protos, against which `make lint` runs `buf breaking`. Run it once for
each release, in a checkout of that release after `make lint`, and commit the folder:

    python tests/releases/make.py tests/releases/FORMAT_VERSION

The store is left as a killed process leaves it, with an import that has not ended.
"""

import json
import os
import shutil
import string
import subprocess
import sys
import tempfile
from pathlib import Path

from snowsift.client import Client
from snowsift.demo import gwas
from snowsift.demo.letters import is_lack_of_documentation, load_letters
from snowsift.embedded import Embedded
from snowsift.runtime.settings import Settings

CONCEPT = "claims/unrecorded"
SEEDS = ["lack of documentation", "failure to document", "no documentation"]
PROBE = (
    "There is no documentation of the patient's blood pressure in the chart.\n\n"
    "The nurse failed to document the dose.\n\nThe claimant lives on a farm and keeps bees."
)
FORM = "Does the patient smoke?\n\nNo.\n\nSeen in clinic by the {} team on the usual day."


def snowsift(home, *arguments):
    command = [sys.executable, "-m", "snowsift", *map(str, arguments)]
    environment = os.environ | {"SNOWSIFT_HOME": str(home), "LOGNAME": "curator"}
    return subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout


def write_small_encoder(folder):
    """Writes an untrained network of one small layer, since `deep` keeps its whole network in its file."""
    from sentence_transformers import SentenceTransformer
    from transformers import BertConfig, BertModel, BertTokenizerFast

    letters = string.ascii_lowercase
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{each}" for each in letters)]
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=len(tokens), **sizes)).save_pretrained(folder / "bare")
    BertTokenizerFast(vocab={token: at for at, token in enumerate(tokens)}).save_pretrained(folder / "bare")
    SentenceTransformer(str(folder / "bare")).save(str(folder / "small"))
    return folder / "small"


def put(client, work, corpus, document_id, text, case=""):
    (work / "file.txt").write_text(text)
    client.import_file(corpus, work / "file.txt", document_id=document_id, case=case)


def review(client, work):
    for letter in load_letters()[:6]:
        name = Path(letter.path).with_suffix(".txt").as_posix()
        put(client, work, "claims", name, "\n\n".join(letter.sentences), name.split("/")[0])
    for case in ("smith", "jones"):
        put(client, work, "claims", f"{case}/form.txt", FORM.format(case), case)
    put(client, work, "claims", "gone.txt", "The claimant once kept a quokka in the garden.")
    put(client, work, "Claims", "other.txt", "This corpus differs from the other only by case.")
    client.create_concept("claims", "unrecorded", "Care was not recorded.", SEEDS, budget=20)
    while questions := client.next_batch(CONCEPT).questions:
        for question in questions:
            client.answer(CONCEPT, question.occurrence, is_lack_of_documentation(question.occurrence.text))
    reply = client.read_document("claims", "smith/form.txt").sentences[1]
    client.answer(CONCEPT, reply, True, note="Asked twice.")
    client.promote(CONCEPT, client.train(CONCEPT).version)
    client.score_corpus(CONCEPT)
    client.create_audit(CONCEPT)
    client.delete_document("claims", "gone.txt")


def contents(client):
    return {
        "documents": {
            each.document_id: [each.details.case_id, client.read_document("claims", each.document_id).text]
            for each in client.documents("claims")
        },
        "answers": [[each.occurrence.text, each.verdict, each.note] for each in client.answers(CONCEPT)],
        "findings": {each.finding_id: each.score for each in client.findings(CONCEPT, ignore_answers=True)},
        "cursors": [each.cursor for each in client.finding_changes("claims")],
    }


def export_models(client, target):
    """Trains each other recipe in turn, and returns each file's best score on each sentence of the probe."""
    client.answer_term(CONCEPT, "no documentation", True)
    scores = {}
    for recipe in ("default", "rules", "supervised", "paper", "deep"):
        version = client.train(CONCEPT, recipe=recipe, trials=1).version
        (target / f"{recipe}.zip").write_bytes(client.export_model(CONCEPT, version))
        predictions = client.predict(CONCEPT, PROBE.split("\n\n"), version=version, ignore_answers=True)
        scores[recipe] = [each.summary.best.score for each in predictions]
    return scores


def export_gwas_models(work, target):
    """Returns what each recipe's model extracts from the demo's new articles."""
    gwas.write(data := work / "fictional")
    tables = ["--studies", data / "studies.tsv", "--ancestry", data / "ancestry.tsv"]
    shutil.copytree(data / "new", target / "articles")
    home, extracted = work / "gwas", {}
    for recipe in ("default", "paper"):
        snowsift(home, "gwas", "train", recipe, "--recipe", recipe, "--articles", data / "articles", *tables)
        snowsift(home, "gwas", "export", recipe, target / f"gwas-{recipe}.zip")
        lines = snowsift(home, "gwas", "extract", recipe, data / "new", "--format", "jsonl").splitlines()
        rows = map(json.loads, lines)
        extracted[recipe] = {row["pmid"]: [row["traits"], row["samples"]] for row in rows}
    return extracted


def write_protos(target):
    buf, image = Path(sys.executable).with_name("buf"), target.absolute() / "protos.binpb.gz"
    options = ["--path", "protos/snowsift/v1", "--exclude-source-info", "--output", image]
    subprocess.run([buf, "build", "protos", *options], cwd=Path(__file__).parents[2], check=True)


def leave_unfinished(home, file):
    embedded = Embedded(Settings(home=home))
    endpoint = embedded.locate()
    Client(endpoint.address, token=endpoint.token, user="Ann").start_import("claims", file)
    os._exit(0)


def main(target):
    target.mkdir()
    write_protos(target)
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        with Client(home=work / "home", user="Ann") as client:
            review(client, work)
            expected = contents(client)
        snowsift(work / "home", "backup", work / "backup")
        shutil.copytree(work / "home", work / "models")
        os.environ["SNOWSIFT_DEEP_ENCODER"] = str(write_small_encoder(work))
        with Client(home=work / "models", user="Ann") as client:
            expected |= {"probe": PROBE.split("\n\n"), "scores": export_models(client, target)}
        expected["extractions"] = export_gwas_models(work, target)
        (work / "late.txt").write_text(PROBE)
        subprocess.run([sys.executable, __file__, work / "home", work / "late.txt"], check=True)
        (work / "home/server.json").unlink()  # It holds a token.
        for each in ("home", "backup"):
            shutil.make_archive(str(target / each), "xztar", work / each)
    (target / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    (leave_unfinished if sys.argv[2:] else main)(*map(Path, sys.argv[1:]))
