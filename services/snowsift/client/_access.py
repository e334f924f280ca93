"""Tokens, roles and the access log."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from snowsift.client._base import Base, corpus_name
from snowsift.common.errors import InvalidArgument
from snowsift.v1 import access_pb2 as pb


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
