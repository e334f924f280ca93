"""Gives the same key to sentences that are near-copies of one another.

Near-copies differ only in a leading paragraph number, letter case, punctuation, white space, or the letters
that OCR takes for one another. In doubt two sentences stay apart, which costs only a question.

The corpus stores each sentence's key, so a change to these rules needs a migration.
"""

import hashlib
import re
import unicodedata
from functools import lru_cache

_OPENERS = """The This That These Those There Each Every Either Neither Any All An A No If In It Upon Unless
    Except Subject Notwithstanding During For On At As When Where Whereas We He She They You Nothing None Such
    Its His Her Their Pursuant Because Although However"""
# Legal prose has no article before a party. A verb must follow, since "2 Company cars" counts cars.
_PARTIES = """Plaintiff Defendant Respondent Petitioner Claimant Complainant Applicant Appellant Licensee
    Licensor Lessee Lessor Tenant Landlord Buyer Seller Purchaser Supplier Vendor Distributor Contractor
    Consultant Customer Client Company Employer Employee Executive Borrower Lender Recipient"""
_VERBS = r"shall will may must is was has had does did hereby agrees denies admits waives alleges \w{2,20}ed"
_OPENER, _PARTY, _VERB = (f"(?i:{'|'.join(each.split())})" for each in (_OPENERS, _PARTIES, _VERBS))
# An opener has a capital and no small number after it, unlike the second word of "2 in 10".
_BEFORE_OPENER = rf"(?=\s+(?=[A-Z])(?:{_OPENER}[\s,](?!\d{{1,3}}\b)|{_PARTY}(?:'s|\s+{_VERB})\b))"
_IN_A_CONTRACT = r"(?=.*\b(?i:shall|hereby|herein|hereto|hereunder|agreement|party|parties)\b)"
_NAMED_NUMBER = r"(?:§|(?i:section|paragraph|para\.|article|clause))\s*\d{1,3}(?:\.\d{1,2}){0,3}"
# "(L)", "(R)" and "(x)" may be a side or a tick. "E. coli" and "2.5 Gy" are why the others need an opener.
# Outside a contract, "10.30" may be a time and "12.03.20" a date.
_PARAGRAPH_NUMBER = re.compile(
    rf"""(?:\s*(?:
        [•·▪●◦]
        | [-*\u2013\u2014](?=\s+[A-Z])
        | ¶\s*\d{{1,3}}\.?(?=\s)
        | {_NAMED_NUMBER}[.:](?=\s+[A-Z])
        | (?:\#?\d[\dO]{{0,2}}(?:\.\d{{1,2}}){{0,3}}[.)] | \(\d{{1,3}}\) | \[\d{{1,4}}\])
          (?=\s+[^\d\s]|[A-Z][a-z])
        | \(?(?:[a-km-qs-wyz] | [ivx]{{2,5}})\) (?=\s)
        | (?:\d{{1,3}}(?:,|(?:\.\d{{1,2}}){{0,2}}\.\d)? | \d{{1,2}}(?:\.\d{{1,2}}){{1,3}}{_IN_A_CONTRACT}
           | {_NAMED_NUMBER} | [A-KM-PS-Za-km-ps-z]\. | \([A-KM-QS-WYZ]\) | [IVXivx]{{2,5}}\.)
          {_BEFORE_OPENER}
    )){{1,3}}""",
    re.VERBOSE,
)
_BAR_FOR_L = re.compile(r"(?<=[a-z])\|(?=[a-z])")
_BROKEN_WORD = re.compile(r"(?<=[a-z]{2})-\s+(?=[a-z])")
_LONE_DASH = re.compile(r"(?<=\s)-+(?=\s+[^\d\s])")
_PLAIN = {
    **dict.fromkeys(map(ord, "\u2010\u2011\u2012\u2013\u2014\u2212"), "-"),
    **dict.fromkeys(map(ord, "\u2018\u2019`\u00b4"), "'"),
    **dict.fromkeys(map(ord, "\u201c\u201d"), '"'),
    **dict.fromkeys(map(ord, "\u00ad\u200b\u200c\u200d\u2060\ufeff")),
}
# What matches neither branch is a word. Any sign that could be part of a number or a result is one too.
_TOKEN = re.compile(
    r"""
    (?<=[^\W_])-(?=[^\W\d_]) | (?<=[^\W\d_])--(?=[^\W\d_])
    | [.,:](?!\d) | (?<!\d)['"] | [!()\[\]_]
    | ([^\W_]+ | \S)""",
    re.VERBOSE,
)
_RUN = re.compile(r"\d+|\D+")
_MISREAD = re.compile(r"[01]?[a-z]{4,}|(?=.{5})[a-z]+(?:[015]{1,2}[a-z]+)*(?:[015]|11)?")
# Other slips turn too many words into words: "clot" and "dot", "HBcAg" and "HBeAg", "hone" and "bone".
_LOOK_ALIKES = {"i": "l", "rn": "m", "vv": "w", "b": "h", "c": "e"}
_LOOK_ALIKE = re.compile("i|rn|vv|(?<=[tcw])b(?=[aeiloru])|c(?=[dfgmnpsvx]|r$)")
_AS_LETTERS = str.maketrans("015", "ols")
_AMBIGUOUS = re.compile("[il]|rn|vv|[tcw]b|c[dfgmnprsvx]")
_STAGE = re.compile("[ivxl]+[a-e]?")
_LONGEST_ABBREVIATION = 3

_NEGATIONS = {"no", "not", "never", "without", "nor", "denies", "denied"}
# A space after these words counts, as in "a typical" and "not able".
_SPACED = _NEGATIONS | {"a", "an", "in"}
# These are short, and yet no abbreviations. They are often written without the space or the hyphen.
_AFFIXES = {"dis", "mis", "bi", "tri", "ing"}
_SLIP_LIST = """tbe:the thc:the tlie:the 0f:of t0:to 0r:or 0n:on f0r:for 1n:in 1s:is 1t:it hls:his h1s:his
    hcr:her ancl:and wa5:was vvas:was a11:all w1th:with th1s:this wi11:will w1ll:will fr0m:from n0t:not
    &:and"""
_SLIPS = dict(pair.split(":") for pair in _SLIP_LIST.split())
# Each of these looks like another word, such as "fall", "complied" or "iodine", so it is never a slip.
_WORD_LIST = """ails aliment aliments alms alien arcs bail bailed bailing bails bili bits boil bums buried
    cairn cali coil coli comer comet compiled compiles corning dally deli docs eider entitles fail failing
    fails fiat flied flier flies glided gliding hail hails handler helm holler horned horns ivad ladles lilac
    lodine mail mails maim marla marlon modem nell pail peris pili plied plies polities relics roil roiled
    rubles silt sliver spilt stern tail tails tics toil toiled toiling tums wail wailing wails walt yarn"""
_REAL_WORDS = frozenset(_WORD_LIST.split())


def copy_key(text: str) -> int:
    """Returns a signed 64-bit number that near-copies share.

    Example:
        >>> copy_key("22. The statute provides for it.") == copy_key("7) THE STATUTE provldes for it")
        True
        >>> copy_key("She took 1.5 mg.") == copy_key("She took 15 mg.")
        False
    """
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_PLAIN)
    if text.startswith("**") and text.endswith("**"):
        text = text.strip("*") or text
    if number := _PARAGRAPH_NUMBER.match(text):
        text = text[number.end() :]
    mended = _BROKEN_WORD.sub("", text) if "-" in text else text
    mended = (_BAR_FOR_L.sub("l", mended) if "|" in mended else mended).casefold().rstrip(";~| ")
    mended = _LONE_DASH.sub("", mended) if "-" in mended else mended
    if ";" in mended:
        # A semicolon counts only where it ends what a negation covers.
        first = next((each.start() for each in _TOKEN.finditer(mended) if each[1] in _NEGATIONS), len(mended))
        mended = mended[:first].replace(";", " ") + mended[first:]
    shapes, exact, tokens = zip(*map(_read_run, mended.split() or [""]), strict=True)
    is_reply = next(filter(None, tokens), "") == "no " and re.match(r"\W*no\s*[^\w\s]", text, re.IGNORECASE)
    content = f"{''.join(shapes)}\n{''.join(exact)}{'reply' if is_reply else ''}" if any(tokens) else text
    return int.from_bytes(hashlib.blake2b(content.encode(), digest_size=8).digest(), signed=True)


@lru_cache(1 << 16)
def _read_run(run: str) -> tuple[str, str, str]:
    """Returns the shapes and the exact parts of the tokens between two spaces, and a mark of the first."""
    read = [_read(token) for token in _TOKEN.findall(run) if token]
    return (
        "".join(shape for shape, _ in read),
        "".join(kept for _, kept in read),
        (read[0][1] or " ") if read else "",
    )


def _read(token: str) -> tuple[str, str]:
    """Returns how a token looks to OCR, and those of its parts that must also match letter for letter."""
    token = _SLIPS.get(token, token)
    if _MISREAD.fullmatch(token):
        token = token.translate(_AS_LETTERS)
    shape = _LOOK_ALIKE.sub(lambda letters: _LOOK_ALIKES[letters[0]], token)
    return shape, "".join(f"{run} " for run in _RUN.findall(token) if _is_exact(run))


def _is_exact(run: str) -> bool:
    """Returns whether one slip could make another word of this, as of "IV", "prn" and "fail"."""
    if run in _AFFIXES:
        return False
    is_short = len(run) <= _LONGEST_ABBREVIATION and _AMBIGUOUS.search(run)
    return bool(is_short or run.isdigit() or run in _SPACED or run in _REAL_WORDS or _STAGE.fullmatch(run))
