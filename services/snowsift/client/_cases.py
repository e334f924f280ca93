"""This module holds the client's calls that read, correct, merge and delete cases."""

from snowsift.client._base import Base


class Cases(Base):
    pass
