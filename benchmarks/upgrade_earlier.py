"""Does the earlier release's part of `benchmarks.upgrade`, with that release's own cluster and client.

It is run in a copy of that release, as `upgrade_earlier.py FOLDER STEP [ARGUMENT...]`, and prints JSON.
"""

import json
import os
import sys
import threading
import time
from pathlib import Path

from deploy.cluster import Cluster, Stores
from snowsift.client import Client, CuratedFiles
from snowsift.demo.letters import is_lack_of_documentation, load_letters

CORPUS, CONCEPT = "demo", "demo/unrecorded"


def review(client: Client, folder: str) -> dict[str, object]:
    client.create_corpus(CORPUS)
    for number, letter in enumerate(load_letters()[:6]):
        (path := Path(folder, f"letter-{number}.txt")).write_text("\n\n".join(letter.sentences))
        client.import_file(CORPUS, path)
    seeds = ["lack of documentation", "failure to document", "no documentation"]
    client.create_concept(CORPUS, "unrecorded", "Care was not recorded.", seeds, budget=20)
    answers = {}
    while questions := client.next_batch(CONCEPT).questions:
        for shown in (question.occurrence for question in questions):
            answers[shown.sentence_id] = is_lack_of_documentation(shown.text)
            client.answer(CONCEPT, shown.sentence_id, answers[shown.sentence_id])
    client.promote(CONCEPT, client.train(CONCEPT).version)
    client.score_corpus(CONCEPT)
    return {"answers": answers, "cursors": [each.cursor for each in client.finding_changes(CORPUS)]}


def import_files(client: Client, folder: str) -> list[str]:
    return [client.start_import(CORPUS, path).name for path in sorted(Path(folder).iterdir())]


def train(client: Client, *recipes: str) -> list[str]:
    return [
        client.start_training(CONCEPT, recipe=each, trials=2 * (each == "paper")).name for each in recipes
    ]


def train_gwas(client: Client, name: str, folder: str) -> list[str]:
    articles = sorted(Path(folder, "articles").iterdir())[:15]
    files = CuratedFiles(articles, Path(folder, "studies.tsv"), Path(folder, "ancestry.tsv"))
    return [client.start_gwas_training(name, files).name]


def delete_and_score(client: Client, document_id: str) -> list[str]:
    """The client waits for these jobs, so their operations are taken from the list."""
    before = {each.name for each in client.operations(CORPUS)}
    for call, arguments in (
        (client.delete_document, (CORPUS, document_id)),
        (client.score_corpus, (CONCEPT,)),
    ):
        threading.Thread(target=call, args=arguments, daemon=True).start()
    while len(started := {each.name for each in client.operations(CORPUS)} - before) < 2:
        time.sleep(0.2)
    return sorted(started)


def main(folder: str, step: str, *arguments: str) -> None:
    token = os.environ["SNOWSIFT_TOKEN"]
    cluster = Cluster(Path(folder), Stores.under(Path(folder)), settings={"SNOWSIFT_TOKEN": token})
    if step == "start":
        cluster.start()
        result = None
    else:
        result = globals()[step](Client(cluster.address, token=token, patience=120), *arguments)
    print(json.dumps(result), flush=True)
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
