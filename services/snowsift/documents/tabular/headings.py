"""This module knows the usual headings of a table of notes, and those of Epic's and Cerner's exports.

Headings are spelt as `columns.spelling` returns them.
"""

from collections.abc import Mapping
from typing import NamedTuple

from snowsift.documents.tabular.columns import spelling
from snowsift.documents.tabular.lines import Cells
from snowsift.errors import UnreadableFile

_LONGEST = 64


class Usual(NamedTuple):
    plain: str = ""
    """These headings say the role plainly."""
    vague: str = ""
    """These count only without a plain one."""
    exported: str = ""
    """An EHR's export can have several of these. They count last, and the first that is listed is taken."""


VAGUE_LINES = "seq seqnum seqno seqnbr sequence sequencenum sequencenumber part partnumber chunk segment"
"""These number a note's rows only in a table whose ids repeat."""
ROLES = {
    "text": Usual(
        "text notetext reporttext documenttext doctext fulltext notebody transcription",
        "note notes body content contents report narrative transcript",
        "blobcontents blobcontent blobtext notetxt notecontent notertf rtftext plaintext longtext resulttext "
        "ordernarrative narrativetext linetext textline impression orderimpression impressiontext",
    ),
    "id": Usual(
        "documentid docid noteid reportid",
        "id doc document rowid",
        "hnoid clinicalnotekey notekey notecsnid eventid orderprocid orderid accessionnumber accessionnum",
    ),
    "line": Usual(
        exported="line linenum linenumber linenbr lineno noteline notelinenumber blobseqnum " + VAGUE_LINES
    ),
    "case": Usual(
        "case caseid casenumber",
        exported="patid patientid personid patientdurablekey patientkey subjectid "
        "patmrnid patmrn patientmrn mrn",
    ),
    "type": Usual(
        "type documenttype doctype notetype reporttype",
        "category",
        "ipnotetypecname notetypecname notetypenoaddcname notetypename ipnotetype eventtitletext eventcddisp "
        "procname",
    ),
    "date": Usual(
        "date documentdate notedate reportdate",
        "chartdate servicedate dateofservice",
        "dateofservicdttm dateofservicedttm servicedttm notedttm notedatetime specnotetimedttm eventenddttm "
        "performeddttm contactdate createinstantdttm entryinstantdttm resultdate resulttime charttime",
    ),
    "encounter": Usual(exported="patenccsnid encntrid encounterid csn"),
}
VERSIONS = (
    *("contactdatereal", "orddatereal", "contactnum", "noteversion", "version", "versionnum"),
    *("versionnumber", "notecsnid", "contactserialnum", "validuntildttm"),
)
"""These tell a note's versions apart. Of two that differ, the first gives the order."""
STATUSES = ("notestatuscname", "notestatus", "documentstatus", "resultstatus", "resultstatusdisp")
IMPRESSIONS = ("impression", "orderimpression", "impressiontext")


def spelt(headings: Cells) -> list[str]:
    return [spelling(heading) if len(heading) <= _LONGEST else "" for heading in headings]


def places(role: str, spellings: Cells, given: Mapping[str, str], is_plain: bool = False) -> list[int]:
    """Returns the columns that fit a role best. `given` has the headings that the user named, by role."""
    usual = ROLES[role]
    tiers = [usual.plain] if is_plain else [usual.plain, usual.vague, *usual.exported.split()]
    tiers = [spelling(given[role])] if role in given else tiers
    found = ([at for at, each in enumerate(spellings) if each in tier] for tier in map(str.split, tiers))
    return next(filter(None, found), [])


def is_exported(role: str, spelt_heading: str) -> bool:
    return spelt_heading in ROLES[role].exported.split()


def roles(names: Cells, given: Mapping[str, str]) -> dict[str, int]:
    """Returns the column of each role that has one, or raises UnreadableFile if that is not clear."""
    found: dict[str, int] = {}
    for role in sorted(ROLES, key=lambda role: role not in given):
        fitting = [
            at for at in places(role, spelt(names), given) if role in given or at not in found.values()
        ]
        # A query that joins two tables can give their common column twice.
        if len({names[at] for at in fitting}) == 1 and role != "text":
            del fitting[1:]
        if len(fitting) > 1:
            choices = " and ".join(repr(names[at]) for at in fitting)
            raise UnreadableFile(
                f"Each of the columns {choices} could be the {role}. Name one (--{role}-column).",
                reason="COLUMN_AMBIGUOUS",
            )
        if not fitting and (role == "text" or spelling(given.get(role, ""))):
            raise UnreadableFile(
                f"The table has no column {given.get(role, '')!r} for the {role} (--{role}-column)."
                + listing(names),
                reason="COLUMN_MISSING",
            )
        found.update((role, at) for at in fitting)
    return found


def listing(names: Cells) -> str:
    """Lists the headings for a message, unless they look like a note, which a message must not quote."""
    if any(
        len(each) > _LONGEST or each.endswith(".") or ". " in each or each.count(" ") > 4 for each in names
    ):
        return ""
    return f" It has: {', '.join(filter(None, names[:40]))}."
