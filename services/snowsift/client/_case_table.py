"""This module holds the client's calls that read the table of cases."""

from snowsift.client._base import Base


class CaseTable(Base):
    pass
