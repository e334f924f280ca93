"""These functions tell which of a table's values are the same, and which words stand for yes, no and none."""

import re
import unicodedata

YES, NO = "yes", "no"
_ANSWERS = {
    YES: "yes|y|true|t|1|x|✓|✔|☑|☒|+|present|positive|pos|detected|identified|checked|ja|oui|si|sí",
    NO: "no|n|false|f|0|☐|-|absent|negative|neg|notdetected|notidentified|notpresent|notseen|none|unchecked"
    "|nein|non",
}
_ANSWER_OF = {word: answer for answer, words in _ANSWERS.items() for word in words.split("|")}
_UNKNOWN = re.compile(
    r"\?+|unk|unknown|na|nk|nan|null|missing|pending|tbd|not(known|available|abstracted|reviewed)"
)
_NONE = re.compile(r"[-\u2013\u2014]+|none|nil|not(applicable|stated|documented|reported|recorded|mentioned)")
_WHOLE_NUMBER = re.compile(r"(\d+)\.0+")
_IGNORED = re.compile(r"(?<!\d)[.,/]|[.,/](?!\d)|(?<=.)-(?=\w)|[\s_()\[\]'\"#:;]")


def plain(value: str) -> str:
    """Returns what the spellings of one value share. Signs and the marks within a number are kept.

    Example:
        >>> plain("Non-small cell") == plain("NON SMALL CELL."), plain("2.0"), plain("ER+"), plain("8140/3")
        (True, '2', 'er+', '8140/3')
    """
    folded = unicodedata.normalize("NFKC", value).casefold().strip()
    whole = _WHOLE_NUMBER.fullmatch(folded)
    return whole[1] if whole else _IGNORED.sub("", folded)


def answer(value: str) -> str | None:
    """Returns YES or NO for a word such as "Y", "0" or "Present", and None for any other."""
    return _ANSWER_OF.get(plain(value))


def is_unknown(cell: str) -> bool:
    """Returns whether a cell says that the curator did not know, as "N/A" does."""
    return bool(_UNKNOWN.fullmatch(plain(cell)))


def is_none(cell: str) -> bool:
    """Returns whether a cell says that the documents give no value, as "not stated" does."""
    return bool(_NONE.fullmatch(plain(cell)))
