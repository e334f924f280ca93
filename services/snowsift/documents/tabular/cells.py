"""This module gives a cell the value that its writer meant, whatever program it has passed through."""

import datetime
import re
from functools import lru_cache

from snowsift.documents.tabular.lines import as_text
from snowsift.errors import InvalidArgument

NULLS = frozenset(("NULL", "\\N", "(null)", "[NULL]", "<null>"))
"""Databases write these for no value."""
_MISSING = frozenset(("", "null", "nan", "nat", "none", "na", "n/a", "#n/a", "<na>", "-", "."))
_WHOLE = re.compile(r"(\d+)\.00?|(\d{4,})\.0+", re.ASCII)
_SCIENTIFIC = re.compile(r"(\d)(?:[.,](\d+)[Ee]\+?|[Ee]\+)(\d{1,3})", re.ASCII)
_TEXT_FORMULA = re.compile(r'="([^"]*)"')
"""Exports write ="00123", so that Excel keeps the zeros."""
_EXCEL_DIGITS = 15
_FORMAT_PART = re.compile(r'"([^"]*)"|\\(.)|([-/ ()])|([0#])|(.)', re.DOTALL)
_FORMAT_LITERAL = re.compile(r'"[^"]*"|\\.|\[[^\[\]]*\]')


def is_missing(cell: str) -> bool:
    """Returns whether a cell that should hold an id, a case or a date says that there is none."""
    return cell in NULLS or cell.casefold() in _MISSING or cell.startswith("0000-00-00")


def whole(cell: str) -> str:
    """Returns a whole number without the ".0" that it gets in a column of floats. Other text stays."""
    found = _WHOLE.fullmatch(cell)
    return found[1] or found[2] if found else cell


def identifier(cell: str, noun: str) -> str:
    """Returns an id or a case. One that a spreadsheet has rounded raises InvalidArgument.

    >>> [identifier(cell, "case") for cell in ("4711.0", "NULL", "1.2345E+04", "12E45")]
    ['4711', '', '12345', '12E45']
    """
    if is_missing(cell):
        return ""
    if cell.isalnum():
        return cell
    if formula := _TEXT_FORMULA.fullmatch(cell):
        return formula[1]
    if not (number := _SCIENTIFIC.fullmatch(cell)):
        return whole(cell)
    digits, length = number[1] + (number[2] or ""), int(number[3]) + 1
    # A spreadsheet writes E+07 for a number that it rounded. Programs write E7, and leave out only zeros.
    if length > _EXCEL_DIGITS or digits[length:].strip("0") or (len(digits) < length and "+" in cell):
        raise InvalidArgument(
            f"The {noun} {cell[:40]!r} was rounded by a spreadsheet, so that several can look alike. "
            "Export the table again, with that column as text.",
            reason="BAD_CELL",
        )
    return digits.ljust(length, "0")[:length]


def shown(value: object, number_format: str) -> str:
    """Returns a workbook's value with the zeros that its format shows, and without a day that it hides."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 10**_EXCEL_DIGITS:
        value = int(value)
    if isinstance(value, datetime.date) and value.day == 1:
        shape = _FORMAT_LITERAL.sub("", number_format).lower()
        if "y" in shape and "d" not in shape:
            return f"{value:%Y}" if "m" not in shape and value.month == 1 else f"{value:%Y-%m}"
    if type(value) is not int or value < 0:
        return as_text(value)
    digits = str(value)
    # Excel has turned the digits after the fifteenth into zeros.
    if len(digits) > _EXCEL_DIGITS and not digits[_EXCEL_DIGITS:].strip("0"):
        return f"{digits[0]}.{digits[1:_EXCEL_DIGITS]}E+{len(digits) - 1}"
    template, places, zeros = _template(number_format)
    digits = digits.zfill(zeros)
    if len(digits) < places:
        return digits
    return template.format(digits[: len(digits) - places + 1], *digits[len(digits) - places + 1 :])


@lru_cache(maxsize=256)
def _template(number_format: str) -> tuple[str, int, int]:
    """Returns a format such as 000-00-0000 as a template, with the counts of its digits and of its zeros."""
    template, digits = "", ""
    for quoted, escaped, sign, digit, other in _FORMAT_PART.findall(number_format.partition(";")[0]):
        if other:
            return "{}", 1, 0
        template += "{}" if digit else (quoted + escaped + sign).replace("{", "{{").replace("}", "}}")
        digits += digit
    zeros = len(digits.lstrip("#"))
    return (template, len(digits), zeros) if zeros > 1 else ("{}", 1, 0)
