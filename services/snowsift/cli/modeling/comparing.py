"""This module defines `snowsift model compare`."""

from typing import Annotated

import typer

from snowsift.cli.output import Format, print_rows, say, warn
from snowsift.cli.session import ConceptName, OutputFormat
from snowsift.client import Client
from snowsift.errors import InvalidArgument
from snowsift.presentation import comparisons
from snowsift.presentation.rows import Row, place
from snowsift.text.plurals import count
from snowsift.v1.comparison_pb2 import CaseDifference

_SIDES = ("figure", "first", "second")
_DIFFERENCE = ("case", "flagged_by", "first_probability", "second_probability", "document", "page", "text")


def compare(
    client: Client,
    name: ConceptName,
    versions: Annotated[
        list[int] | None,
        typer.Argument(
            min=1,
            max=999_999_999,
            help="Two versions. By default the latest, and the promoted one or else the one before.",
        ),
    ] = None,
    cases: Annotated[
        bool, typer.Option("--cases", help="List the cases on which they differ, and not their figures.")
    ] = False,
    form: OutputFormat = Format.TABLE,
) -> None:
    """Set two versions' figures side by side, or list the cases on which they differ."""
    pair = versions or comparisons.usual_pair(list(client.models(name)))
    if len(pair) != 2:
        raise InvalidArgument(
            "Give two versions, or none." if versions else f"{name} has no two versions yet."
        )
    first, second = pair
    compared = client.compare_models(name, first, second, page_size=1)
    differing = compared.first.only_count + compared.second.only_count
    said = f"Models {first} and {second} differ on {differing:,} of {count(compared.total_count, 'case')}."
    if cases:
        columns = (*_DIFFERENCE, "section", "start", "end", "unread")
        print_rows(
            map(_difference_row, client.differing_cases(name, first, second)),
            form,
            columns,
            (*_DIFFERENCE, "unread"),
        )
        say(said)
        return
    headings = ("figure", *(f"model {each}" for each in pair)) if form == Format.TABLE else _SIDES
    print_rows(
        (dict(zip(headings, row, strict=True)) for row in comparisons.side_by_side(compared)), form, headings
    )
    say(compared.comparability)
    for caveat in comparisons.caveats(compared):
        warn(caveat)
    say(
        said + (f" To list them: snowsift model compare {name} {first} {second} --cases" if differing else "")
    )


def _difference_row(case: CaseDifference) -> Row:
    return {
        **place(case.passage.occurrence),
        "case": case.case_id,
        "document": case.document_id or case.passage.occurrence.document_id,
        "flagged_by": case.flagged_by,
        "first_probability": case.first_probability,
        "second_probability": case.second_probability,
        "unread": case.unread,
    }
