"""This module holds the client's calls that verify and count cases."""

from snowsift.client._base import Base


class Verification(Base):
    pass
