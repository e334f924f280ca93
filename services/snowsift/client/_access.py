"""People, tokens, roles and the access log."""

import os
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from snowsift.client._base import Base, corpus_name, many
from snowsift.errors import InvalidArgument
from snowsift.runtime import processes
from snowsift.v1 import access_pb2 as pb

LINK_PATH = "/sign-in/link"


class Access(Base):
    """The corpus `-` stands for every corpus. A role is reader, reviewer, ingester or admin."""

    def caller(self, corpus: str = "", any_of: Sequence[str] = (), *, attempt: str = "") -> pb.Caller:
        """Who this client is. With a corpus, raises PermissionDenied unless they have one of those roles."""
        request = pb.GetCallerRequest(
            parent=corpus and corpus_name(corpus), any_of=map(_role, any_of), attempt=attempt
        )
        return self._call(self._access.GetCaller, request)

    def create_session(self) -> pb.Token:
        return self._call(self._access.CreateSession, pb.CreateSessionRequest())

    def end_session(self) -> None:
        self._call(self._access.EndSession, pb.EndSessionRequest())

    def invite(
        self, user: str, role: str | None = None, corpus: str = "-", lifetime: timedelta | None = None
    ) -> pb.Token:
        """Gives the user the role, and returns a secret for `link`. Without a role, theirs stay."""
        request = pb.CreateInvitationRequest(parent=corpus_name(corpus), user=user)
        if role is not None:
            request.role = _role(role)
        if lifetime is not None:
            request.lifetime.FromTimedelta(lifetime)
        return self._call(self._access.CreateInvitation, request)

    def create_owner_link(self) -> pb.Token:
        """Returns a secret for `link` that signs the server's owner in. It needs the server's token."""
        return self._call(self._access.CreateOwnerLink, pb.CreateOwnerLinkRequest())

    def page_url(self) -> str:
        """Returns the URL of the page that the home's server has, else SNOWSIFT_WEB_URL, else nothing."""
        own = processes.page_url(self._home, self._connection.token)
        return own or os.environ.get("SNOWSIFT_WEB_URL", "")

    def link(self, invitation: pb.Token, page_url: str = "") -> str:
        """Returns the link that signs its holder in once. It is a path if the page's URL is unknown."""
        return f"{(page_url or self.page_url()).rstrip('/')}{LINK_PATH}?token={invitation.secret}"

    def people(self) -> Iterator[pb.Person]:
        return self._pages(self._access.ListPeople, pb.ListPeopleRequest(), "people")

    def set_roles(self, user: str, roles: Sequence[str], corpus: str = "-", *, etag: str = "") -> pb.Person:
        """Replaces the user's roles in the corpus. With a stale `etag`, it raises Aborted."""
        request = pb.SetRolesRequest(
            parent=corpus_name(corpus), user=user, roles=map(_role, many(roles)), etag=etag
        )
        return self._call(self._access.SetRoles, request)

    def remove_person(self, user: str, *, etag: str = "") -> None:
        """Takes away all of the user's roles, tokens, sessions and links. Their answers stay."""
        self._call(self._access.RemovePerson, pb.RemovePersonRequest(user=user, etag=etag))

    def create_token(self, user: str, lifetime: timedelta | None = None) -> pb.Token:
        """Its `secret` is shown only here."""
        request = pb.CreateTokenRequest(user=user)
        if lifetime is not None:
            request.lifetime.FromTimedelta(lifetime)
        return self._call(self._access.CreateToken, request)

    def tokens(self) -> Iterator[pb.Token]:
        return self._pages(self._access.ListTokens, pb.ListTokensRequest(), "tokens")

    def revoke_token(self, token_id: str) -> int:
        """Returns how many tokens and sessions it revoked."""
        return self._call(self._access.RevokeTokens, pb.RevokeTokensRequest(token_id=token_id)).revoked_count

    def revoke_user(self, user: str) -> int:
        """Revokes all of a user's tokens and sessions, and returns their number."""
        return self._call(self._access.RevokeTokens, pb.RevokeTokensRequest(user=user)).revoked_count

    def grant(self, corpus: str, member: str, role: str) -> pb.Grant:
        """`member` is `user:NAME` or `group:NAME`."""
        request = pb.CreateGrantRequest(parent=corpus_name(corpus), member=member, role=_role(role))
        return self._call(self._access.CreateGrant, request)

    def remove_grant(self, corpus: str, member: str, role: str) -> None:
        request = pb.DeleteGrantRequest(parent=corpus_name(corpus), member=member, role=_role(role))
        self._call(self._access.DeleteGrant, request)

    def grants(self, corpus: str = "-") -> Iterator[pb.Grant]:
        return self._pages(
            self._access.ListGrants, pb.ListGrantsRequest(parent=corpus_name(corpus)), "grants"
        )

    def access_log(
        self,
        corpus: str = "-",
        *,
        user: str = "",
        action: str = "",
        document_id: str = "",
        since: datetime | None = None,
    ) -> Iterator[pb.AccessLogEntry]:
        """Newest first. A time without a zone is in UTC."""
        request = pb.ListAccessLogRequest(
            parent=corpus_name(corpus), user=user, action=action, document_id=document_id
        )
        if since:
            request.start_time.FromDatetime(since)
        return self._pages(self._access.ListAccessLog, request, "entries")


def _role(name: str) -> pb.Role.ValueType:
    try:
        return pb.Role.Value(f"ROLE_{name.upper()}")
    except ValueError:
        raise InvalidArgument("A role is reader, reviewer, ingester or admin.", field="role") from None
