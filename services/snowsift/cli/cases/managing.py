"""These commands show, correct, merge and delete cases."""

from snowsift.cli.session import Commands

app = Commands(no_args_is_help=True, help="Show, correct, merge and delete cases.")
