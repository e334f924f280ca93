"""This command counts cases, with intervals."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated

import typer

from snowsift import names
from snowsift.cli.cases.corrections import pairs
from snowsift.cli.output import Format, print_rows, say
from snowsift.cli.session import Commands, OutputFormat
from snowsift.client import Client, InvalidArgument
from snowsift.presentation import case_table, counts
from snowsift.presentation.rows import Row
from snowsift.v1.inference_pb2 import CaseRowCriteria
from snowsift.v1.verification_pb2 import CaseCount, ExpressionCount

app = Commands()
_WORDS = ("and", "or", "not")
_BRIEF = (
    *("expression", "group", "estimate", "95% interval", "cases"),
    *("known yes", "known no", "unsure", "sampled", "not read whole"),
)
_NAME = re.compile(r'[^\s()"]+')


@app.command()
def count(
    client: Client,
    expressions: Annotated[
        list[str],
        typer.Argument(
            metavar="CONCEPT...",
            help='Concepts, or combinations such as "falls and not (stroke or seizure)".',
        ),
    ],
    by: Annotated[
        str, typer.Option(metavar="FIELD", help="Count by year, by month or by a field of the cases.")
    ] = "",
    first_date: Annotated[
        str, typer.Option("--from", metavar="DATE", help="The earliest date: YYYY-MM-DD, YYYY-MM or YYYY.")
    ] = "",
    last_date: Annotated[str, typer.Option("--until", metavar="DATE", help="The latest date.")] = "",
    field: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="Only the cases whose field has this value."),
    ] = None,
    text: Annotated[str, typer.Option(help="Only the cases whose id or some field holds this.")] = "",
    overlaps: Annotated[
        bool, typer.Option("--overlaps", help="Also count every way in which 2 to 4 concepts overlap.")
    ] = False,
    form: OutputFormat = Format.TABLE,
) -> None:
    """Count the cases that have a concept, with a 95% interval once some are verified."""
    if any(each.lower() in _WORDS for each in expressions[:-1]):
        expressions = [" ".join(expressions)]
    corpus = _corpus(client, expressions)
    local = [re.sub(rf"(?<![\w.~-]){re.escape(corpus)}/", "", each) for each in expressions]
    fields = {name.removeprefix("fields."): value for name, value in pairs(field or ()).items()}
    criteria = CaseRowCriteria(first_date=first_date, last_date=last_date, fields=fields, text=text)
    counted = client.count_cases(corpus, local, criteria=criteria, by=by, overlaps=overlaps)
    if chosen := case_table.described(criteria):
        say(f"Only the cases where: {chosen}.")
    print_counts(counted, form)
    open_ = (
        each.concept_ids
        for each in counted
        if each.total.basis != CaseCount.BASIS_COMPLETE and each.total.case_count
    )
    for concept_ids in dict.fromkeys(map(tuple, open_)):
        say(f"To verify cases: snowsift verify {' '.join(f'{corpus}/{id_}' for id_ in concept_ids)}")


def print_counts(counted: Sequence[ExpressionCount], form: Format = Format.TABLE) -> None:
    """Prints the counts, and says what they rest on."""
    if form == Format.TABLE:
        print_rows([row for each in counted for row in _brief_rows(each)], form, _BRIEF)
    else:
        rows = (row for each in counted for row in counts.count_rows(each))
        print_rows(({**row, "total": row["group"] is None} for row in rows), form, (*counts.COLUMNS, "total"))
    _explain(counted)


def _corpus(client: Client, expressions: Sequence[str]) -> str:
    """Returns the corpus of the first concept, or of the first that is named as CORPUS/CONCEPT."""
    given = sorted(
        _NAME.findall(" ".join(expressions)), key=lambda name: ("/" not in name, name.lower() in _WORDS)
    )
    if not given:
        raise InvalidArgument("Name a concept to count.")
    return names.last(names.corpus_of(client.concept_name(given[0])))


def _brief_rows(counted: ExpressionCount) -> list[Row]:
    def label(group: str | None) -> str:
        return ("(all)" if counted.groups else "") if group is None else group or "(none)"

    return [
        {
            **row,
            "group": label(row["group"]),
            "95% interval": counts.interval(each),
            "known yes": row["yes"],
            "known no": row["no"],
            "unsure": row["unsure"] or None,
            "not read whole": row["unread"] or None,
        }
        for row, each in zip(counts.count_rows(counted), [*counted.groups, counted.total], strict=True)
    ]


def _explain(counted: Sequence[ExpressionCount]) -> None:
    about = defaultdict(list)
    for each in counted:
        for note in each.notes:
            about[note].append(each.expression)
    # A note on all the counts may refer to the notes on each, so it comes after them.
    for note, expressions in sorted(about.items(), key=lambda item: len(item[1]) == len(counted)):
        is_general = len(expressions) == len(counted) or note.startswith("For ")
        say(note if is_general else f"{'; '.join(expressions)}: {note}")
