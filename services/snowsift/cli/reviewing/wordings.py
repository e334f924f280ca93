"""These commands suggest wordings, and exclude boilerplate."""

from snowsift.cli.session import Commands

app = Commands()
