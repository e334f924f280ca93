"""This command prints the table of cases."""

from snowsift.cli.session import Commands

app = Commands()
