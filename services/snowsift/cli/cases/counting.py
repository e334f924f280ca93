"""This command counts cases, with intervals."""

from snowsift.cli.session import Commands

app = Commands()
