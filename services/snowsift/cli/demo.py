"""This module defines `snowsift demo`."""

import shlex
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from snowsift.cli import files, findings, ingest
from snowsift.cli.cases import corrections, counting, table
from snowsift.cli.output import Bars, Format, say
from snowsift.cli.session import connect, own_command, settings
from snowsift.client import AlreadyExists, Client
from snowsift.presentation.rows import By
from snowsift.runtime.settings import Settings
from snowsift.text.plurals import count
from snowsift.v1.corpus_pb2 import DocumentCriteria
from snowsift.v1.snowball_pb2 import VERDICT_YES, Concept
from snowsift.v1.training_pb2 import Model

Script = Callable[[str], bool]
"""A script stands in for a reviewer, and says whether a sentence states a concept."""

CORPUS = "demo"
UNDOCUMENTED, FALL = "undocumented", "fall"
DEFINITIONS = {UNDOCUMENTED: "Care was not recorded.", FALL: "The patient fell."}
SEEDS = {
    UNDOCUMENTED: ("lack of documentation", "failure to document", "no documentation"),
    FALL: ("fell", "on the floor"),
}
BUDGETS = {UNDOCUMENTED: 40, FALL: 20}
VERDICTS = 24
PATTERN = "{case}/*"


def demo(
    folder: Annotated[Path, typer.Argument(help="The folder for the demo's letters and store.")] = Path(
        "snowsift-demo"
    ),
) -> None:
    """Take fictional scans and notes to a table of cases, with scripted answers."""
    bars, home = Bars(), folder.absolute() / "home"
    with connect("", bars, own_store(home)) as client:

        def import_letters(letters: Path) -> None:
            failures = files.Failures()
            ingest.import_files(
                client, CORPUS, files.collect([letters], failures, pattern=PATTERN), failures, bars
            )
            failures.exit()

        run(client, folder, import_letters, bars)
    command = f"SNOWSIFT_HOME={shlex.quote(str(home))} {own_command()}"
    print(f"""
The answers and verdicts behind these tables were scripted. To go on yourself, in a browser or here:

  {command} serve
  {command} case show {CORPUS} case-102

To start on your own files:

  {own_command()} ingest claims /path/to/your/folder --pattern '{PATTERN}'""")


def run(client: Client, folder: Path, import_letters: Callable[[Path], None], bars: Bars) -> None:
    """Runs the demo's steps. `import_letters` imports a folder of letters into the corpus `demo`."""
    from snowsift.demo import letters

    scripts = {UNDOCUMENTED: letters.is_lack_of_documentation, FALL: letters.is_fall}
    print("The cases are fictional and were written for this demo, and a script answers the questions.")
    print("It shows how the parts work together, and says nothing about accuracy.")
    step("1. Reading scanned letters with Tesseract, then typed notes, and a table of the cases' dates")
    letters.write_letters(folder / "letters")
    letters.write_notes(folder / "letters")
    letters.write_cases(folder / "cases.csv")
    import_letters(folder / "letters")
    corrections.tell(client.load_case_details(CORPUS, folder / "cases.csv"))

    step("2. Reviewing sentences with scripted answers, and training a model for each concept")
    models = {concept: _teach(client, concept, script) for concept, script in scripts.items()}

    step(f"3. Looking for {UNDOCUMENTED} care in two new letters, which nobody reviewed")
    letters.write_letters(folder / "new-letters", new=True)
    failures = files.Failures()
    sources = files.collect([folder / "new-letters"], failures, pattern=PATTERN)
    predictions = findings.predict_files(client, models[UNDOCUMENTED], sources, failures, bars)
    findings.print_predictions(predictions, By.DOCUMENT, Format.TABLE)
    failures.exit()

    step("4. Verifying a random sample of the cases, with scripted verdicts")
    _verify(client, scripts)

    step(f"5. The table of cases: snowsift cases {CORPUS}")
    table.report(table.print_cases(client, CORPUS))

    both = " and ".join(scripts)
    step(f'6. How many, by year: snowsift count {" ".join(scripts)} "{both}" --by year')
    counting.print_counts(client.count_cases(CORPUS, [*scripts, both], by="year"))


def _teach(client: Client, concept: str, script: Script) -> Model:
    """Reviews a concept from a script, and returns its promoted model."""
    budget = BUDGETS[concept]
    with suppress(AlreadyExists):
        client.create_concept(CORPUS, concept, DEFINITIONS[concept], SEEDS[concept], budget=budget)
    name = client.update_concept(f"{CORPUS}/{concept}", Concept(budget=budget)).name
    while questions := client.next_batch(name).questions:
        verdicts = {each.occurrence.sentence_id: script(each.occurrence.text) for each in questions}
        for sentence_id, verdict in verdicts.items():
            client.answer(name, sentence_id, verdict)
        say(f"{concept}: asked about {count(len(verdicts), 'sentence')}, {sum(verdicts.values())} yes.")
    model = client.promote(name, client.train(name).version)
    client.score_corpus(name)
    # This leaves some budget for whoever opens the page afterwards.
    client.update_concept(name, Concept(budget=2 * budget))
    return model


def _verify(client: Client, scripts: Mapping[str, Script]) -> None:
    """Gives each drawn case a verdict, after reading the whole of it."""
    by_name = {client.concept_name(f"{CORPUS}/{concept}"): script for concept, script in scripts.items()}
    verdicts = [each.verdict == VERDICT_YES for name in by_name for each in client.case_verdicts(name)]
    while len(verdicts) < VERDICTS and (response := client.next_case(list(by_name))).HasField("question"):
        question = response.question
        found = [
            sentence
            for document in client.documents(CORPUS, criteria=DocumentCriteria(case_id=question.case_id))
            for sentence in client.read_document(CORPUS, document.document_id).sentences
            if by_name[question.concept](sentence.text)
        ]
        client.verify_case(question, bool(found), passages=found[:1] or None, opened=True)
        verdicts.append(bool(found))
    say(f"{count(len(verdicts), 'verdict')} on whether a case has a concept: {sum(verdicts)} yes.")


def own_store(home: Path) -> Settings:
    """Returns settings that keep a demo out of a real store, whatever the environment names."""
    stores = dict.fromkeys(("server", "database_url", "blob_url", "search_url"), "")
    return settings().model_copy(update={"home": home, **stores})


def step(title: str) -> None:
    print(f"\n{title}", flush=True)
