"""This module builds conditions that match what people type into a filter, alike in both databases."""

import re
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

_LONGEST_PATTERN = 500


def same_text(column: sa.SQLColumnExpression[str], typed: str) -> sa.ColumnElement[bool]:
    """Returns the condition that a column holds this text, whatever its letter case and stray spaces.

    It is a regular expression, since neither database folds letters beyond ASCII. It uses no index.
    """
    if len(typed) > _LONGEST_PATTERN:
        return column == typed.strip()
    words = ("".join(map(_in_any_case, word)) for word in typed.split())
    return column.regexp_match(r"^\s*" + r"\s+".join(words) + r"\s*$")


def folded(text: str) -> str:
    """Returns one form for all the texts that `same_text` takes for the same."""
    return " ".join(text.casefold().split())


def has_pair(session: Session, column: Any, key: str, value: str | None = None) -> sa.ColumnElement[bool]:
    """Returns the condition that a JSON object has this key with this value, or else with any value."""
    pairs = json_pairs(session, column)
    is_wanted = pairs.c.value != "" if value is None else same_text(pairs.c.value, value)
    return sa.exists().where(same_text(pairs.c.key, key), is_wanted)


def json_pairs(session: Session, column: Any) -> sa.TableValuedAlias:
    """Returns a JSON object as rows of `key` and `value`, since a path cannot take every key."""
    each = sa.func.json_each if session.get_bind().dialect.name == "sqlite" else sa.func.json_each_text
    return each(column).table_valued("key", "value")


def _in_any_case(letter: str) -> str:
    # A sigma has a lower case of its own at the end of a word.
    cases = {letter, letter.lower(), letter.upper(), letter.upper().lower(), f"a{letter.upper()}".lower()[1:]}
    single = sorted(each for each in cases if len(each) == 1)
    return f"[{''.join(single)}]" if single[1:] else re.escape(letter)
