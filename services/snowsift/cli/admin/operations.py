"""This module defines `snowsift operation` and `snowsift parked`."""

from itertools import islice
from typing import Annotated
from urllib.parse import unquote

import typer
from google.longrunning.operations_pb2 import Operation
from google.rpc import code_pb2

from snowsift import names
from snowsift.cli.output import Format, print_rows, say
from snowsift.cli.session import Commands, CorpusName, OutputFormat
from snowsift.client import Client
from snowsift.presentation.rows import Row, moment
from snowsift.v1.common_pb2 import OperationMetadata

app = Commands(no_args_is_help=True, help="List and cancel imports, trainings and other jobs.")


@app.command("list")
def list_operations(
    client: Client,
    corpus: CorpusName,
    running: Annotated[bool, typer.Option("--running", help="List only those that have not ended.")] = False,
    limit: Annotated[int, typer.Option(min=1, help="The most operations to print.")] = 50,
    form: OutputFormat = Format.TABLE,
) -> None:
    """List a corpus's operations, newest first."""
    columns = ("operation", "kind", "target", "state", "done", "total", "message", "creator", "started")
    print_rows(map(_row, islice(client.operations(corpus, running=running), limit)), form, columns)


@app.command()
def cancel(
    client: Client,
    corpus: CorpusName,
    operation: Annotated[str, typer.Argument(help="The operation's id, from `snowsift operation list`.")],
) -> None:
    """Cancel an operation. One whose work is already done is left as it is."""
    name = f"corpora/{names.last(corpus)}/operations/{names.last(operation)}"
    client.cancel(name)
    say(f"The operation is {_row(client.poll(name, 5))['state']}.")


def parked(
    client: Client,
    corpus: Annotated[
        str, typer.Argument(help="The corpus, or - for all, with the messages that name none.")
    ] = "-",
    form: OutputFormat = Format.TABLE,
) -> None:
    """List the intake messages that were refused, with the cause of each."""
    rows = [
        {
            "message": message.message_id,
            "inbox": message.inbox,
            "corpus": names.last(message.corpus),
            "document": message.document_id,
            "cause": message.cause,
            "time": moment(message.park_time),
        }
        for message in client.parked_messages(corpus)
    ]
    if not print_rows(rows, form, ("message", "inbox", "corpus", "document", "cause", "time")):
        say("No message is parked.")


def _row(operation: Operation) -> Row:
    state = OperationMetadata.FromString(operation.metadata.value)
    ending = {code_pb2.OK: "done", code_pb2.CANCELLED: "cancelled"}.get(operation.error.code, "failed")
    return {
        "operation": names.last(operation.name),
        "kind": state.kind,
        "target": unquote(state.target.split("/", 3)[-1]),
        "state": ending if operation.done else "running",
        "done": state.done_count,
        "total": state.total_count,
        "message": operation.error.message or state.status_message,
        "creator": state.creator,
        "started": moment(state.create_time),
    }
