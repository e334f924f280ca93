"""This module puts the commands together, and turns errors into messages and exit statuses."""

import logging
import os
import sys
from contextlib import suppress
from importlib.metadata import version
from typing import Annotated

import typer

from snowsift.cli import corpora, demo, documents, filters, findings, gwas, ingest, search, tables
from snowsift.cli.admin import access, operations, people, servers, subscriptions, upkeep
from snowsift.cli.cases import counting, managing, table, verifying
from snowsift.cli.modeling import measuring, models, simulate
from snowsift.cli.output import complain
from snowsift.cli.reviewing import answers, concepts, review, wordings
from snowsift.cli.session import Commands, Server, settings, tell
from snowsift.errors import SnowsiftError
from snowsift.runtime.telemetry import logs
from snowsift.system import scratch

app = Commands(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(ingest.ingest)
app.command()(search.search)
app.command()(search.sections)
app.add_typer(concepts.app, name="concept")
app.command()(review.review)
app.add_typer(wordings.app)
app.command()(models.train)
app.command()(findings.predict)
app.add_typer(verifying.app)
app.add_typer(counting.app)
app.add_typer(table.app)
app.command()(measuring.audit)
app.command()(measuring.evaluate)
app.command()(models.report)
app.command()(documents.text)
app.add_typer(corpora.app, name="corpus")
app.add_typer(managing.app, name="case")
app.add_typer(documents.app, name="document")
app.add_typer(filters.app, name="filter")
app.add_typer(answers.app, name="answer")
app.add_typer(models.app, name="model")
app.command()(findings.changes)
app.add_typer(subscriptions.app, name="subscription")
app.add_typer(tables.app, name="table")
app.add_typer(gwas.app, name="gwas")
app.add_typer(operations.app, name="operation")
app.command()(operations.parked)
app.add_typer(access.token_app, name="token")
app.add_typer(access.role_app, name="role")
app.command()(access.whoami)
app.command()(people.sign_in)
app.command()(people.invite)
app.add_typer(people.app, name="people")
app.command()(access.access_log)
app.command()(servers.serve)
app.command()(servers.worker)
app.command()(servers.triton_repository)
app.command()(servers.triton_tls)
app.command()(upkeep.fetch_encoder)
app.command()(upkeep.make_secrets)
app.command()(upkeep.rotate_secrets)
app.command()(upkeep.migrate)
app.command()(upkeep.doctor)
app.command()(upkeep.backup)
app.command()(upkeep.restore)
app.command()(simulate.simulate)
app.command()(demo.demo)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(version("snowsift"))
        raise typer.Exit


@app.callback()
def _options(
    server: Server = "",
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Find a rare concept in scanned documents, from a few hundred yes/no answers."""
    if server:
        os.environ["SNOWSIFT_SERVER"] = server
    logs.configure(settings())


def main() -> None:
    status: object = 0
    scratch.sweep()
    try:
        app()
    except SnowsiftError as error:
        tell(error.message, logging.ERROR)
        status = 1
    except UnicodeEncodeError:
        complain("Some text is not valid in the encoding of this terminal. Use a UTF-8 locale.")
        status = 1
    except SystemExit as ending:
        status = ending.code
    _exit(status if isinstance(status, int) else int(status is not None))


def _exit(status: int) -> None:
    """Leaves at once. All that matters is on disk, and a thread may be minutes into a page or a download."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(BrokenPipeError):
            stream.flush()
    os._exit(status)
