"""These commands suggest wordings, list a sentence's near-copies, and exclude boilerplate."""

import re
import shlex
import sys
from typing import Annotated

import typer

from snowsift import names
from snowsift.cli.output import Format, print_rows, say, warn
from snowsift.cli.reviewing.asking import covered_text, exclusion_effects
from snowsift.cli.session import Commands, ConceptName, CorpusName, OutputFormat
from snowsift.client import AlreadyExists, Client, FailedPrecondition
from snowsift.presentation.rows import PLACE, moment, place
from snowsift.text.plurals import count

app = Commands()
boilerplate = Commands(no_args_is_help=True, help="Exclude text for all concepts, list it, and take it back.")
app.add_typer(boilerplate, name="boilerplate")


@app.command()
def wordings(
    client: Client,
    name: ConceptName,
    limit: Annotated[int, typer.Option(min=1, max=20, help="The most wordings to suggest.")] = 8,
    add: Annotated[bool, typer.Option("--add", help="Add them all to the seeds.")] = False,
    form: OutputFormat = Format.TABLE,
) -> None:
    """Suggest wordings that are near a concept in meaning, and that no seed and no yes holds yet."""
    progress = client.review_progress(name)
    suggested = client.suggest_wordings(progress.concept.name, most=limit)
    rows = (
        {"wording": each.phrase, "sentences": each.hit_count, **place(each.example)} for each in suggested
    )
    print_rows(rows, form, ("wording", "sentences", *PLACE, "sentence_id"), ("wording", "sentences", "text"))
    if progress.wording_text:
        say(progress.wording_text)
    if not suggested:
        say("There is no wording to suggest.")
    elif add:
        client.add_seeds(progress.concept.name, [each.phrase for each in suggested])
        say(f"Added {count(len(suggested), 'seed')}. Their hits are asked next: snowsift review {name}")
    else:
        seed = shlex.quote(suggested[0].phrase)
        say(f"To add them all as seeds, give --add. To add one: snowsift concept update {name} --seed {seed}")


@app.command()
def copies(
    client: Client,
    corpus: CorpusName,
    sentence_id: Annotated[
        str, typer.Argument(help="The sentence's id, from `search` or `answer list` with --format csv.")
    ],
    form: OutputFormat = Format.TABLE,
) -> None:
    """List a sentence and its near-copies, each once for every document that holds it."""
    rows = (place(hit.occurrence) for hit in client.copies(corpus, sentence_id or "none"))
    columns = (*PLACE, "sentence_id", "section", "index")
    if not print_rows(rows, form, columns, ("document", "page", "section", "text")):
        say("No document in use holds this sentence.")


@boilerplate.command("add")
def exclude(
    client: Client,
    corpus: CorpusName,
    sentence: Annotated[str, typer.Argument(metavar="SENTENCE", help="One whole sentence, or its id.")],
    force: Annotated[bool, typer.Option("--force", help="Exclude it without asking.")] = False,
) -> None:
    """Exclude a sentence and its near-copies for all concepts. It says what that covers, and asks."""
    id_, text = (sentence, "") if re.fullmatch("[0-9a-f]{32}", sentence) else ("", sentence)
    planned = client.exclude(corpus, id_, text=text, validate_only=True)
    if planned.name:
        raise AlreadyExists(f"{planned.creator} has already excluded this text.")
    say(planned.occurrence.text)
    warn(" ".join(exclusion_effects(planned)))
    if not (force or sys.stdin.isatty()):
        raise FailedPrecondition("Nothing was excluded. To go ahead, add --force.")
    if not (force or typer.confirm("Exclude it as boilerplate?", err=True)):
        raise FailedPrecondition("Nothing was excluded.")
    made = client.exclude(corpus, id_, text=text, etag=planned.etag)
    undo = f"snowsift boilerplate remove {corpus} {names.last(made.name)}"
    say(f"Excluded {covered_text(made.coverage)}. To take that back: {undo}")


@boilerplate.command("list")
def list_exclusions(client: Client, corpus: CorpusName, form: OutputFormat = Format.TABLE) -> None:
    """List the text that is excluded, newest first."""
    rows = (
        {
            **place(each.occurrence),
            "id": names.last(each.name),
            "sentences": each.coverage.sentence_count,
            "places": each.coverage.place_count,
            "yes_stands_in": [names.last(yes.concept) for yes in each.standing_yeses],
            "creator": each.creator,
            "time": moment(each.create_time),
        }
        for each in client.exclusions(corpus)
    )
    brief = ("id", "sentences", "places", "text", "yes_stands_in")
    if not print_rows(rows, form, (*brief, "creator", "time", "sentence_id"), brief):
        say("No text is excluded.")


@boilerplate.command()
def remove(
    client: Client,
    corpus: CorpusName,
    exclusion: Annotated[str, typer.Argument(metavar="ID", help="The id that `boilerplate list` prints.")],
) -> None:
    """Take an exclusion back."""
    client.delete_exclusion(corpus, exclusion)
    say("Took back the exclusion. Its text is asked about and flagged like any other.")
