"""This module describes a caller and the roles that they hold."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import TypeAlias

from snowsift import names
from snowsift.errors import PermissionDenied
from snowsift.v1 import access_pb2 as pb

Role: TypeAlias = pb.Role.ValueType
# The roles that allow each kind of work, beside admin, which allows all.
READ = (pb.ROLE_READER, pb.ROLE_REVIEWER)
REVIEW = (pb.ROLE_REVIEWER,)
INGEST = (pb.ROLE_INGESTER,)
WRITE = (pb.ROLE_REVIEWER, pb.ROLE_INGESTER)
ANY_ROLE = (*READ, *INGEST)
ADMIN: tuple[Role, ...] = ()
# What can stand behind a session, beside an API token.
OIDC, INVITATION, OWNER = "oidc", "invitation", "owner"
UNLISTED_GROUPS, NO_USERINFO = "\tunlisted", "\tno userinfo"
"""These stand in for groups that the provider did not give. No group's name has a tab."""
_WHY_NO_GROUPS = {
    UNLISTED_GROUPS: (
        "The sign-in provider left out their groups, since they have too many. An admin can have it send "
        "only the groups that are assigned to Snowsift, or app roles, with SNOWSIFT_OIDC_GROUPS_CLAIM=roles."
    ),
    NO_USERINFO: (
        "Their token lacks their name or their groups, and the sign-in provider's UserInfo did not give "
        "them. The server's log says why. An admin can have the provider put both in the ID token."
    ),
}


def why_no_groups(groups: Iterable[str]) -> str:
    """Returns why a person's groups are not known, or nothing if they are."""
    return next((_WHY_NO_GROUPS[each] for each in groups if each in _WHY_NO_GROUPS), "")


@dataclass(frozen=True)
class Caller:
    user: str
    credential: str
    """The credential is named as in the access log."""
    roles: frozenset[tuple[str, Role]] = frozenset({(names.EVERY_CORPUS, pb.ROLE_ADMIN)})
    """Each role is paired with its corpus."""
    groups: tuple[str, ...] = ()
    session: str = ""
    """This is the id of the session, if the call came with one."""
    link: str = ""
    """This is the id of the link, if the call came with one. A link has no role, and only opens a session."""
    is_service: bool = False
    """A service is a caller who holds the services' own token."""

    def require(self, corpus: str, any_of: Collection[Role]) -> None:
        """Raises PermissionDenied without one of the roles, in the same words whether the corpus exists."""
        held = {role for where, role in self.roles if where in (corpus, names.EVERY_CORPUS)}
        if held.isdisjoint({*any_of, pb.ROLE_ADMIN}):
            wanted = " or ".join(pb.Role.Name(role)[5:].lower() for role in any_of or [pb.ROLE_ADMIN])
            where = "every corpus" if corpus == names.EVERY_CORPUS else f"the corpus {names.last(corpus)}"
            advice = why_no_groups(self.groups) or "Ask an admin for it."
            raise PermissionDenied(
                f"{self.user} needs the role {wanted} in {where}. {advice}", reason="ROLE_MISSING"
            )

    def corpora(self) -> set[str] | None:
        """Returns the corpora in which the caller has a role, or None for all."""
        held = {where for where, _ in self.roles}
        return None if names.EVERY_CORPUS in held else held


def printable_name(name: str) -> str:
    return "".join(filter(str.isprintable, name))[:200].strip()
