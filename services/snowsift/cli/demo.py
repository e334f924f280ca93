"""This module defines `snowsift demo`."""

import shlex
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from snowsift.cli import files, findings, ingest
from snowsift.cli.output import Bars, Format, say
from snowsift.cli.session import connect, own_command, settings
from snowsift.client import AlreadyExists, Client
from snowsift.presentation.rows import By
from snowsift.runtime.settings import Settings
from snowsift.text.plurals import count
from snowsift.v1.snowball_pb2 import Concept

CORPUS = "demo"
CONCEPT = "lack-of-documentation"
DEFINITION = "The sentence says that care, or the patient's condition, was not recorded."
SEEDS = ("lack of documentation", "failure to document", "no documentation")
BUDGET = 60
PATTERN = "{case}/*"


def demo(
    folder: Annotated[Path, typer.Argument(help="The folder for the demo's letters and store.")] = Path(
        "snowsift-demo"
    ),
) -> None:
    """Run the whole job on fictional scanned letters, with scripted answers."""
    bars, home = Bars(), folder.absolute() / "home"
    with connect("", bars, own_store(home)) as client:

        def import_letters(letters: Path) -> None:
            failures = files.Failures()
            ingest.import_files(
                client, CORPUS, files.collect([letters], failures, pattern=PATTERN), failures, bars
            )
            failures.exit()

        run(client, folder, import_letters, bars)
    command = own_command()
    seeds = " ".join(f'--seed "{seed}"' for seed in SEEDS)
    print(f"""
To do the same on your own folder, with your own answers:

  {command} ingest claims /path/to/your/folder
  {command} concept create undocumented --corpus claims \\
      --definition "{DEFINITION}" \\
      {seeds}
  {command} review undocumented
  {command} train undocumented
  {command} predict undocumented --by document

To see these letters and findings in your browser, and to go on with the review yourself:

  SNOWSIFT_HOME={shlex.quote(str(home))} {command} serve

Then open the link that it prints, which signs you in.""")


def run(client: Client, folder: Path, import_letters: Callable[[Path], None], bars: Bars) -> None:
    """Runs the demo's steps. `import_letters` imports a folder of letters into the corpus `demo`."""
    from snowsift.demo import letters

    print("The letters are fictional and were written for this demo, and a script answers the questions.")
    print("It shows how the parts work together, and says nothing about accuracy.")
    step("1. Reading scanned letters with Tesseract, then splitting and encoding their sentences")
    letters.write_letters(folder / "letters")
    import_letters(folder / "letters")

    step(f'2. Reviewing "lack of documentation": {BUDGET} scripted answers')
    with suppress(AlreadyExists):
        client.create_concept(CORPUS, CONCEPT, DEFINITION, SEEDS, budget=BUDGET)
    name = client.update_concept(f"{CORPUS}/{CONCEPT}", Concept(budget=BUDGET)).name
    while questions := client.next_batch(name).questions:
        verdicts = {
            question.occurrence.sentence_id: letters.is_lack_of_documentation(question.occurrence.text)
            for question in questions
        }
        for sentence_id, verdict in verdicts.items():
            client.answer(name, sentence_id, verdict)
        say(f"Asked about {count(len(verdicts), 'sentence')}: {sum(verdicts.values())} yes.")

    step("3. Training a model, and scoring the corpus")
    model = client.promote(name, client.train(name).version)
    client.score_corpus(name)
    findings.print_findings(client.findings(name), Format.TABLE)

    # This leaves some budget for whoever opens the page afterwards.
    client.update_concept(name, Concept(budget=2 * BUDGET))

    step("4. Scoring two new letters, which nobody reviewed")
    letters.write_letters(folder / "new-letters", new=True)
    failures = files.Failures()
    sources = files.collect([folder / "new-letters"], failures, pattern=PATTERN)
    findings.print_predictions(
        findings.predict_files(client, model, sources, failures, bars), By.DOCUMENT, Format.TABLE
    )
    failures.exit()


def own_store(home: Path) -> Settings:
    """Returns settings that keep a demo out of a real store, whatever the environment names."""
    stores = dict.fromkeys(("server", "database_url", "blob_url", "search_url"), "")
    return settings().model_copy(update={"home": home, **stores})


def step(title: str) -> None:
    print(f"\n{title}", flush=True)
