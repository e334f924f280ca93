"""This module defines `snowsift table review` and `snowsift table correct`."""

import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Annotated

import typer
from rich.console import Console
from rich.text import Text

from snowsift import names
from snowsift.cli.output import Format, print_rows, say, warn
from snowsift.cli.session import Commands
from snowsift.cli.tables.training import TableName
from snowsift.client import Aborted, Client, FailedPrecondition, InvalidArgument, NotFound
from snowsift.corpus_access import keys, records
from snowsift.presentation import filled
from snowsift.presentation.case_table import percentage
from snowsift.presentation.rows import plain
from snowsift.v1.common_pb2 import Occurrence
from snowsift.v1.corpus_pb2 import DocumentCriteria
from snowsift.v1.filling_pb2 import FilledCell, FilledRow, ListFilledCellsResponse
from snowsift.v1.table_pb2 import Correction, RowProblem, Table

app = Commands()
_KEYS = {"y": "accept", "e": "edit", "x": "none", "o": "open", "s": "skip", "z": "undo", "q": "quit"}


@app.command()
def review(
    client: Client,
    name: TableName,
    column: Annotated[list[str] | None, typer.Option(help="Only this column's cells.")] = None,
    state: Annotated[
        list[str] | None,
        typer.Option(help="abstained, to-check, sure, curated or corrected. By default, the first two."),
    ] = None,
    case: Annotated[str, typer.Option(help="Only this case's cells.")] = "",
    document: Annotated[str, typer.Option(help="Only the cells of this document, by its id.")] = "",
    listing: Annotated[bool, typer.Option("--list", help="Print the cells, and ask nothing.")] = False,
    form: Annotated[Format, typer.Option("--format", help="How to print that list.")] = Format.TABLE,
) -> None:
    """Accept or correct a table's cells, the least certain first."""
    words = [word.lower().replace("-", " ") for word in state or ("abstained", "to check")]
    if unknown := set(words) - filled.STATES.keys():
        raise InvalidArgument(f"{min(unknown)[:40]!r} is no state. Choose from: {', '.join(filled.STATES)}.")
    table, states = client.table(name), [filled.STATES[word] for word in words]
    page = partial(
        client.filled_cells_page,
        table.name,
        columns=column or (),
        states=states,
        case=case,
        document_id=document,
        wait=True,
    )
    if listing:
        listed = (filled.cell_row(row, row.cells[0]) for row in _cells(partial(page, size=500)))
        print_rows(listed, form, filled.CELL, filled.CELL[:8])
    else:
        CellPrompt(client, table).ask_all(_cells(partial(page, size=20)))
    tallies = page(size=1).tallies
    counts = {
        word: sum(getattr(each, f"{word.replace(' ', '_')}_count") for each in tallies)
        for word in filled.STATES
    }
    say(f"Cells: {', '.join(f'{number:,} {word}' for word, number in counts.items())}.")


@app.command()
def correct(
    client: Client,
    name: TableName,
    key: Annotated[str, typer.Argument(metavar="KEY", help="The row's key, or its document's id.")],
    column: Annotated[str, typer.Argument(metavar="COLUMN", help="The column's heading.")],
    values: Annotated[
        list[str] | None, typer.Argument(metavar="[VALUE...]", help="The cell's values.")
    ] = None,
    none: Annotated[bool, typer.Option("--none", help="Say that the cell has no value.")] = False,
) -> None:
    """Set one cell of a table. That outweighs the table's row and the model, and trains the next version."""
    if bool(values) == none:
        raise InvalidArgument("Give either the cell's values or --none.")
    table = client.table(name)
    case_id, id_ = _ids(client, table, key)
    standing = (each for each in client.corrections(table.name) if each.stands and each.column == column)
    before = next(
        (each for each in standing if (each.case_id, each.document_id) == (case_id, id_)), Correction()
    )
    given = client.correct(
        table.name, column, values or (), document_id=id_, case_id=case_id, replaces=before.name
    )
    earlier = f" {before.creator} had given {'; '.join(before.values) or 'none'}." if before.name else ""
    say(f"{column} of {case_id or id_} is now {'; '.join(given.values) or 'none'}.{earlier}")
    _warn_of_new_values(given)


def _ids(client: Client, table: Table, key: str) -> tuple[str, str]:
    """Returns the case or the document that has this id, or else the one that it fits as a key."""
    corpus, by_case = names.corpus_of(table.name), table.key_kind == Table.KEY_KIND_CASE
    try:
        if by_case:
            return client.case(corpus, key).case_id, ""
        return "", client.document(corpus, key).document_id
    except NotFound:
        subjects = (
            records.subject_of(by_case, each.details.case_id, each.document_id)
            for each in client.documents(corpus)
        )
        index = keys.KeyIndex({max(records.ids_of(by_case, each)): each for each in subjects}, by_case)
        fitting = index.match([key])[key]
        if len(fitting) > 1:
            raise InvalidArgument(f"That key fits several. Give one's id, such as {min(fitting)}.") from None
        # The table may have this key for someone else, as "0412" beside "412".
        unmatched = (
            each.key for each in client.row_problems(table.name) if each.cause == RowProblem.CAUSE_NO_MATCH
        )
        if not fitting or key in unmatched:
            raise
        return records.ids_of(by_case, min(fitting.values()))


def _warn_of_new_values(given: Correction) -> None:
    if given.new_values:
        listed = ", ".join(map(repr, given.new_values))
        warn(f"No row of the table has {listed}. The next version will learn it as a new category.")


def _cells(page: Callable[..., ListFilledCellsResponse]) -> Iterator[FilledRow]:
    token = ""
    while True:
        listed = page(token=token)
        if listed.table.problem:
            raise FailedPrecondition(listed.table.problem)
        yield from listed.rows
        if not (token := listed.next_page_token):
            return


class CellPrompt:
    def __init__(self, client: Client, table: Table) -> None:
        self._client, self._table, self._corpus = client, table, names.corpus_of(table.name)
        self._console = Console(highlight=False, markup=False, emoji=False, soft_wrap=not sys.stdout.isatty())
        self._given: list[tuple[str, FilledRow]] = []
        """These are the corrections of this sitting, by name, each with the cell that was shown."""

    def ask_all(self, rows: Iterator[FilledRow]) -> None:
        """Asks about each row's one cell. An undo brings the last one back first."""
        again, seen = list[FilledRow](), set[tuple[str, ...]]()
        # A corrected cell moves to the end of the list.
        fresh = (row for row in rows if _place(row) not in seen)
        while row := again.pop() if again else next(fresh, None):
            seen.add(_place(row))
            if (action := self._ask(row)) == "quit":
                return
            if action == "undo":
                correction, earlier = self._given.pop()
                self._client.undo_correction(correction)
                say(f"Took back {earlier.cells[0].column} of {earlier.key}.")
                again += (row, earlier)
        say("No such cell is left.")

    def _ask(self, row: FilledRow) -> str:
        (cell,) = row.cells
        self._show(row, cell)
        choices = {str(number): [value.text] for number, value in enumerate(cell.alternatives[:9], 1)}
        choices |= {"accept": filled.texts(cell.values)} if filled.has_answer(cell) else {}
        while (action := self._read(choices)) not in ("skip", "undo", "quit"):
            if action == "open":
                self._open(row)
                continue
            values = self._typed(cell) if action == "edit" else choices.get(action, [])
            if values is not None and self._give(row, cell, values):
                break
        return action

    def _show(self, row: FilledRow, cell: FilledCell) -> None:
        self._line(f"\n{row.key}  |  {cell.column}: {filled.brief(cell)}", "bold")
        confidence = f"Confidence: {percentage(cell.confidence)}." if cell.HasField("confidence") else ""
        if about := " ".join(filter(None, [confidence, cell.cause, row.unread])):
            self._line(about, "cyan")
        for value in cell.values:
            self._passage(value.passage, "bold")
        for number, value in enumerate(cell.alternatives[:9], 1):
            self._line(f"[{number}] {value.text}")
            self._passage(value.passage, "dim")

    def _passage(self, passage: Occurrence, style: str) -> None:
        if passage.text:
            self._line(f"  > {passage.text}", style)
            section = passage.section and f"  |  {passage.section}"
            self._line(f"    {passage.document_id}, page {passage.page}{section}", "cyan")

    def _open(self, row: FilledRow) -> None:
        documents = (
            [self._client.document(self._corpus, row.document_id)]
            if row.document_id
            else list(self._client.documents(self._corpus, criteria=DocumentCriteria(case_id=row.case_id)))
        )
        for each in sorted(documents, key=lambda each: records.order(each.details.date, each.document_id)):
            self._line(f"{each.document_id} {each.details.date}", "cyan")
            if each.revision:
                self._line(self._client.read_document(self._corpus, each.document_id).text)

    def _typed(self, cell: FilledCell) -> list[str] | None:
        has_several = any(own.separator for own in self._table.columns if own.name == cell.column)
        self._console.print("The values, with ; between them:" if has_several else "The value:", end=" ")
        try:
            typed = input().strip()
        except (EOFError, KeyboardInterrupt):
            return None
        return (typed.split(";") if has_several else [typed]) if typed.strip("; ") else None

    def _give(self, row: FilledRow, cell: FilledCell, values: Sequence[str]) -> bool:
        """Saves a correction. Returns False if the cell cannot hold the values."""
        try:
            given = self._client.correct(
                self._table.name,
                cell.column,
                values,
                document_id=row.document_id,
                case_id=row.case_id,
                replaces=cell.correction,
            )
        except (Aborted, NotFound):
            warn("The cell or its document changed meanwhile, so that was not saved.")
        except InvalidArgument as error:
            self._refuse(error.message)
            return False
        else:
            self._given.append((given.name, row))
            _warn_of_new_values(given)
        return True

    def _read(self, choices: dict[str, list[str]]) -> str:
        """Reads one key from a terminal, or from a pipe a line that holds the key or its word."""
        keys = {key: word for key, word in _KEYS.items() if word != "accept" or word in choices}
        keys = {key: word for key, word in keys.items() if word != "undo" or self._given}
        numbers = [key for key in choices if key.isdigit()]
        offered = [f"[{key}] {word}" for key, word in keys.items()] + [
            f"[{'/'.join(numbers)}] that value"
        ] * bool(numbers)
        while True:
            self._console.print("  ".join(offered), end=" ")
            try:
                typed = (typer.getchar() if sys.stdin.isatty() else input()).strip().lower()
            except (EOFError, KeyboardInterrupt):
                typed = "q"
            action = typed if typed in (*numbers, *keys.values()) else keys.get(typed, "")
            self._console.print(action)
            if action:
                return action
            self._refuse(f"{typed[:20]!r} is no key here. Give one of: {', '.join([*keys, *numbers])}.")

    def _refuse(self, message: str) -> None:
        if not sys.stdin.isatty():
            # Going on would put every later answer on the wrong cell.
            raise InvalidArgument(message)
        warn(message)

    def _line(self, text: str, style: str = "") -> None:
        self._console.print(Text(plain(text), style))


def _place(row: FilledRow) -> tuple[str, ...]:
    return row.case_id, row.document_id, row.cells[0].column
