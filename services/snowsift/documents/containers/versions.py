"""This module decides which of a sender's messages about a document counts, whatever their order.

The corpus and the commands that store nothing both decide here.
"""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import permutations
from pathlib import Path

from snowsift.documents import formats
from snowsift.documents.containers.messages import ADDENDUM, UNIQUE_LENGTH, SentDocument, Status
from snowsift.documents.model import BlockKind
from snowsift.errors import UnreadableFile

_BARE_PATIENT = re.compile(rf"Patient/[^/]{{1,{UNIQUE_LENGTH - 1}}}")
MOST_COMPARED = 20
"""A document is compared with so many of its patient's, which agree with each other."""
TWO_PEOPLE = (
    "It names its patient only as {}, as another document does, but their names, custodians or contents "
    "show that they may come from two servers. Import each export with its Patient.ndjson or its manifest "
    "beside it, give it a case, or use a corpus for each."
)


@dataclass(frozen=True, slots=True)
class Version:
    """A version is what one message says of a document. It is stored as JSON, so a new field needs a default.

    The fields are those of a SentDocument. A time is in seconds, and zero where none is given.
    """

    id: str
    patient: str
    sender: str
    status: int
    number: int
    changed: float
    sent: float
    is_edit: bool
    has_text: bool
    replaces: Sequence[str]
    addendum_to: str
    fingerprint: str = ""
    """This is a hash of the text and the attachments, without the envelope. `examined` sets it."""
    aliases: Sequence[str] = ()
    address: str = ""
    patient_address: str = ""
    parts: Sequence[str] = ()
    is_partial: bool = False
    clues: Mapping[str, str] = field(default_factory=dict)

    @property
    def names(self) -> set[str]:
        """Returns its id and its aliases. An alias that it shares with its parent names only the parent."""
        return {self.id} | set(self.aliases) - {*self.replaces, self.addendum_to}

    @property
    def withdraws(self) -> bool:
        return self.status == Status.WITHDRAWN

    @property
    def has_bare_patient(self) -> bool:
        """Returns whether the patient's id, such as `Patient/7`, could be any server's."""
        return bool(_BARE_PATIENT.fullmatch(self.patient))

    @property
    def goes_with_parent(self) -> bool:
        """Returns whether this is an addendum under its parent's id, which is cancelled with that."""
        return bool(self.addendum_to) and self.id.startswith(self.addendum_to + ADDENDUM)

    @property
    def key(self) -> tuple[object, ...]:
        """Returns what a message and its resends share. A correction can bring an earlier text back."""
        changed = self.changed if self.is_edit or self.status > Status.FINAL else 0
        links = tuple(self.replaces), self.addendum_to
        return self.fingerprint, self.status, self.number, self.is_edit, changed, links

    def has_same_origin(self, other: "Version") -> bool:
        """Returns whether both can be about one patient, from one sender. A bare status may name neither."""
        is_bare = any(not each.patient and not each.has_text for each in (self, other))
        is_same_sender = self.sender == other.sender or not (self.sender and other.sender)
        pairs = (self.patient, other.patient_address), (self.patient_address, other.patient)
        is_referred_to = any(all(pair) and _is_same_name(*pair) for pair in pairs)
        is_same_patient = is_bare or is_referred_to or _is_same_name(self.patient, other.patient)
        return is_same_sender and is_same_patient and not self._describes_another(other)

    def may_be_another_person(self, other: "Version") -> bool:
        """Returns whether both name one bare patient, and yet seem to come from two servers."""
        if self.patient != other.patient or not self.has_bare_patient:
            return False
        if self.address != other.address:
            return self._describes_another(other)
        has_other_authority = len({self.id, other.id} - {self.address}) > 1
        return has_other_authority or self._describes_another(other) or self._is_another_original(other)

    def _describes_another(self, other: "Version") -> bool:
        """Returns whether the best clue that both have differs. One name may be fuller than the other."""
        if self.has_bare_patient or other.has_bare_patient:
            for key in ("name", "custodian_id", "custodian"):
                if key in self.clues and key in other.clues:
                    one, two = (set(each.clues[key].split()) for each in (self, other))
                    return not (one <= two or two <= one)
        return False

    def _is_another_original(self, other: "Version") -> bool:
        """Returns whether both are final with other texts, and have one version number or two dates."""
        both = self, other
        is_final = all(each.status == Status.FINAL and each.has_text for each in both)
        is_apart = (
            self.number == other.number > 0 or len({each.clues.get("date") for each in both} - {None}) > 1
        )
        is_bare = self.has_bare_patient or other.has_bare_patient
        return is_bare and is_final and is_apart and self.fingerprint != other.fingerprint

    def is_of_same_document(self, other: "Version") -> bool:
        """Returns whether both are versions of one document, though one may lack a part of its id."""
        if self.id == other.id:
            is_named = True
        elif self.address and other.address:
            lacks_identifier = self.id == self.address or other.id == other.address
            is_named = lacks_identifier and _is_same_name(self.address, other.address)
        else:
            is_named = any(one.withdraws and one.id in two.names for one, two in permutations((self, other)))
        return is_named and self.has_same_origin(other)

    def contradicts(self, other: "Version") -> bool:
        """Returns whether both are final with different texts, and nothing says which came later."""
        is_final = self.status == Status.FINAL and not self.is_edit and self.has_text and other.has_text
        is_unordered = is_final and self.fingerprint != other.fingerprint and not _order(self, other)
        return is_unordered or self._is_another_original(other)

    def takes_place_of(self, other: "Version") -> bool:
        is_named = not other.names.isdisjoint(self.replaces)
        return is_named and other.id != self.id and self.has_same_origin(other)

    def cancels_order_of(self, result: "Version") -> bool:
        """Returns whether this cancels the order that a result belongs to, which may have several tests."""
        is_named = bool(result.parts) and self.id != result.id and self.id in result.names
        is_cancellation = self.withdraws and not self.is_partial and _order(self, result) > 0
        return is_named and is_cancellation and self.has_same_origin(result)


def version_of(sent: SentDocument) -> Version | None:
    """Returns a document's version, or None if it has neither an id nor anything to obey."""
    if not (sent.id or sent.replaces or sent.addendum_to or sent.status == Status.WITHDRAWN):
        return None
    return Version(
        sent.id or hashlib.sha256(sent.content).hexdigest()[:32],
        sent.details.case_id.strip(),
        sent.sender,
        int(sent.status),
        sent.version,
        sent.changed.timestamp() if sent.changed else 0,
        sent.sent.timestamp() if sent.sent else 0,
        sent.is_edit,
        sent.has_text and sent.status != Status.WITHDRAWN,
        sent.replaces,
        sent.addendum_to,
        aliases=sent.aliases,
        address=sent.address,
        patient_address=sent.patient_address,
        parts=sent.parts,
        is_partial=sent.is_partial,
        clues=sent.clues,
    )


def row_withdrawal(document_id: str, case: str) -> Version:
    """Returns the version for a table's row that marks its note as deleted."""
    return Version(document_id, case, "", int(Status.WITHDRAWN), 0, 0, 0, False, False, (), "")


def examined(version: Version, path: Path, encoding: str) -> Version:
    """Returns the version with the fingerprint of its file, and with whether that has any text."""
    if version.withdraws:
        return version
    # Two specimens can be corrected to the same words.
    digest, has_text = hashlib.sha256(repr(list(version.parts)).encode() * version.is_partial), False
    try:
        with path.open("rb") as file:
            file_format = formats.of_file(file)
        assert file_format
        for page in formats.reader(file_format).read(path, encoding).pages:
            for block in page.blocks:
                digest.update(block.text.encode(errors="replace") + b"\0")
                has_text = has_text or block.kind != BlockKind.HEADING
            for attachment in page.embedded:
                digest.update(attachment.content())
            digest.update(page.unread_cause.encode())
            # A text behind a link takes the place of the one before it, though it cannot be read.
            has_text = has_text or bool(page.embedded) or "link" in page.unread_cause
    except UnreadableFile as error:
        has_text = error.reason != "FILE_EMPTY"
        digest.update(path.read_bytes() if has_text else b"")
    return replace(version, fingerprint=digest.hexdigest()[:32], has_text=version.has_text and has_text)


def in_context(version: Version, known: Sequence[Version]) -> Version:
    """Returns a message that deletes only some of the known observations as a correction."""
    is_deletion = version.withdraws and version.is_partial
    if is_deletion and any(each.has_text and _leaves_some(version, each) for each in known):
        fingerprint = hashlib.sha256(repr(list(version.parts)).encode()).hexdigest()[:32]
        return replace(version, status=int(Status.CORRECTED), has_text=True, fingerprint=fingerprint)
    return version


def with_version(versions: Sequence[Version], new: Version) -> list[Version]:
    """Adds a version to those that arrived before it, unless it is a resend."""
    return [*versions, new] if all(each.key != new.key for each in versions) else list(versions)


def latest(versions: Sequence[Version]) -> Version:
    """Returns the version whose status holds. Of two that nothing tells apart, the second does."""
    return reduce(lambda first, second: first if _order(first, second) > 0 else second, versions)


def to_read(versions: Sequence[Version]) -> list[Version]:
    """Returns the versions whose files make up the text, with the latest last.

    There are several only after a correction that leaves observations out. One that has only a status is
    read for lack of any other.
    """
    live = [each for each in versions if not each.withdraws]
    waiting = [each for each in live if each.has_text] or live
    newest_first: list[Version] = []
    while waiting and (not newest_first or newest_first[-1].is_partial):
        newest_first.append(latest(waiting))
        waiting.remove(newest_first[-1])
    found: list[Version] = []
    for each in reversed(newest_first):
        # A correction that shares no code with the original has restated the report in another form.
        is_amendment = newest_first[-1].is_partial or any(_codes(each) & _codes(one) for one in found)
        found = [one for one in found if is_amendment and not set(one.parts) <= set(each.parts)] + [each]
    return found


def _leaves_some(deletion: Version, report: Version) -> bool:
    """Returns whether a deletion names some of a report's observations, and not all."""
    named = set(deletion.parts)
    left = (part for part in report.parts if named.isdisjoint((part, part.partition("|")[0], f"{part}|1")))
    return _codes(deletion) <= _codes(report) and any(left)


def _codes(version: Version) -> set[str]:
    return {part.partition("|")[0] for part in version.parts}


def _is_same_name(one: str, other: str) -> bool:
    """Returns whether two names are equal, but for the server that FHIR gives only within a Bundle."""
    short, full = sorted((one, other), key=len)
    return short == full or (short.count("/") == 1 and ":" in full and full.endswith(f"/{short}"))


def _order(one: Version, other: Version) -> int:
    """Returns 1 if `one` is later, -1 if it is earlier, and 0 if nothing tells."""

    def rank(own: Version, rival: Version) -> tuple[float, ...]:
        # A number or a time counts only where both have one. Senders stamp a late draft with a late time.
        number, changed, sent = (
            getattr(own, name) if getattr(rival, name) and getattr(own, name) else 0
            for name in ("number", "changed", "sent")
        )
        is_draft = own.status == Status.PRELIMINARY and not own.is_edit
        return number, not is_draft, changed, own.status, own.is_edit, sent

    return (rank(one, other) > rank(other, one)) - (rank(one, other) < rank(other, one))
