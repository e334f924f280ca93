"""This package defines `snowsift table`."""

from snowsift.cli.session import Commands
from snowsift.cli.tables import training

app = Commands(no_args_is_help=True, help="Learn from a curated table, and fill it for other documents.")
app.add_typer(training.app)
