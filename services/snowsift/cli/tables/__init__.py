"""This package defines `snowsift table`."""

from snowsift.cli.session import Commands
from snowsift.cli.tables import curating, demo, filling, training

app = Commands(no_args_is_help=True, help="Learn from a curated table, and fill it for other documents.")
app.add_typer(training.app)
app.add_typer(filling.app)
app.add_typer(curating.app)
app.add_typer(demo.app)
