"""These functions tell which of a table's values are the same, and which words stand for yes, no and none."""

import re
import unicodedata
from collections.abc import Iterable

YES, NO = "yes", "no"
_ANSWERS = {
    YES: "yes|y|true|t|1|x|✓|✔|☑|☒|+|present|positive|pos|detected|identified|checked|ja|oui|si",
    NO: "no|n|false|f|0|☐|-|absent|negative|neg|notdetected|notidentified|notpresent|notseen|none|unchecked"
    "|nein|non",
}
_ANSWER_OF = {word: answer for answer, words in _ANSWERS.items() for word in words.split("|")}
_PENDING = re.compile(r"pending|tbd|not(abstracted|reviewed)")
_UNKNOWN = re.compile(
    rf"\?+|unk|unknown|na|nk|nan|null|missing|not(known|available)|{_PENDING.pattern}"
    r"|(?=.{8})(?P<digit>[09])(?P=digit)*([-/.](?P=digit)+)*"
)
_NONE = re.compile(
    r"[-\u2013\u2014]+|none|nil|not(applicable|stated|documented|reported|recorded|mentioned|specified|given)"
)
_WHOLE_NUMBER = re.compile(r"(\d+)\.0+")
_IGNORED = re.compile(r"(?<!\d)[.,/:]|[.,/:](?!\d)|(?<=\D)-(?=\w)|(?<=\d)-(?=[^\W\d])|[\s_()\[\]'\"#;]")
_ACCENT = re.compile("[\u0300-\u036f]")


def plain(value: str) -> str:
    """Returns what the spellings of one value share. Signs and the marks within a number are kept.

    Example:
        >>> plain("Non-small cell") == plain("NON SMALL CELL."), plain("2.0"), plain("ER+"), plain("8140/3")
        (True, '2', 'er+', '8140/3')
    """
    folded = _ACCENT.sub("", unicodedata.normalize("NFKD", value).casefold()).strip()
    whole = _WHOLE_NUMBER.fullmatch(folded)
    return whole[1] if whole else _IGNORED.sub("", re.sub(r"(?<=\d) ?[-\u2013] ?(?=\d)", "-", folded))


def answer(value: str) -> str | None:
    """Returns YES or NO for a word such as "Y", "0" or "Present", and None for any other."""
    return _ANSWER_OF.get(plain(value))


def is_unknown(cell: str) -> bool:
    """Returns whether a cell says that the curator did not know, as "N/A" and "99/99/9999" do."""
    return cell.strip() == "." or bool(_UNKNOWN.fullmatch(plain(cell)))


def is_pending(cell: str) -> bool:
    """Returns whether a cell says that nobody has looked yet. Such a cell is also unknown."""
    return bool(_PENDING.fullmatch(plain(cell)))


def is_none(cell: str) -> bool:
    """Returns whether a cell says that the documents give no value, as "not stated" does."""
    return bool(_NONE.fullmatch(plain(cell)))


def initials(keys: Iterable[str]) -> dict[str, str]:
    """Returns the word for each initial, in a column that writes at least two of its values both ways.

    Example:
        >>> initials(["m", "male", "f", "female"]), initials(["a", "b", "absent"])
        ({'m': 'male', 'f': 'female'}, {})
    """
    letters = [key for key in dict.fromkeys(keys) if key.isalpha()]
    words = {
        key: [own for own in letters if own[0] == key and len(own) > 1] for key in letters if len(key) == 1
    }
    # Roman numerals begin with one another.
    found = {key: own[0] for key, own in words.items() if len(own) == 1 and own[0].strip("ivxabc")}
    return found if len(found) > 1 else {}
