"""This command asks for a verdict on each case."""

from snowsift.cli.session import Commands

app = Commands()
