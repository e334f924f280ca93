"""This module holds the client's calls on people, tokens, roles and the access log."""

import os
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from snowsift.client._base import Base, corpus_name, many
from snowsift.errors import InvalidArgument
from snowsift.runtime import processes
from snowsift.v1 import access_pb2 as pb

LINK_PATH = "/sign-in/link"


class Access(Base):
    def caller(self, corpus: str = "", any_of: Sequence[str] = (), *, attempt: str = "") -> pb.Caller:
        """Returns who the server takes this client for, with their roles.

        Args:
            corpus: A corpus in which the caller must have one of the roles.
            any_of: The roles that will do. An admin always does.
            attempt: What the role is needed for. The access log records it with a refusal.

        Raises:
            PermissionDenied: The caller has none of those roles in the corpus.
        """
        request = pb.GetCallerRequest(
            parent=corpus and corpus_name(corpus), any_of=map(_role, any_of), attempt=attempt
        )
        return self._call(self._access.GetCaller, request)

    def create_session(self) -> pb.Token:
        """Trades the caller's token or link for a session, as the web page does.

        Returns:
            A token whose `secret` holds for up to 12 hours, or for 30 days if it came from a link.

        Raises:
            FailedPrecondition: The caller's token is a session already.
        """
        return self._call(self._access.CreateSession, pb.CreateSessionRequest())

    def end_session(self) -> None:
        """Ends the session whose secret is this client's token."""
        self._call(self._access.EndSession, pb.EndSessionRequest())

    def invite(
        self, user: str, role: str | None = None, corpus: str = "-", lifetime: timedelta | None = None
    ) -> pb.Token:
        """Gives a user a role, and makes the secret of a link that signs them in once.

        Args:
            user: The user's name.
            role: One of reader, reviewer, ingester and admin. Without it, the user keeps the roles that they
                have.
            corpus: The corpus's id, or `-` for every corpus.
            lifetime: How long the link holds: 7 days by default, and at most 30.

        Returns:
            A token to give to `link`. It replaces the user's unused one.

        Raises:
            AlreadyExists: The user has another role there.
            NotFound: No role is given, and nobody of that name has access.

        Example:
            >>> invitation = client.invite("Ann", "reviewer", "claims")
            >>> client.link(invitation, "https://snowsift.example.org")
            'https://snowsift.example.org/sign-in/link?token=...'
        """
        request = pb.CreateInvitationRequest(parent=corpus_name(corpus), user=user)
        if role is not None:
            request.role = _role(role)
        if lifetime is not None:
            request.lifetime.FromTimedelta(lifetime)
        return self._call(self._access.CreateInvitation, request)

    def create_owner_link(self) -> pb.Token:
        """Returns a token for `link` that signs the server's owner in once, within a day.

        Raises:
            PermissionDenied: The client does not hold the server's own token.
        """
        return self._call(self._access.CreateOwnerLink, pb.CreateOwnerLinkRequest())

    def page_url(self) -> str:
        """Returns the URL of the page that the home's server has, else SNOWSIFT_WEB_URL, else nothing."""
        own = processes.page_url(self._home, self._connection.endpoint.token)
        return own or os.environ.get("SNOWSIFT_WEB_URL", "")

    def link(self, invitation: pb.Token, page_url: str = "") -> str:
        """Returns the link that signs its holder in once. It is only a path if the page's URL is unknown.

        Args:
            invitation: A token from `invite` or `create_owner_link`.
            page_url: The web page's URL. By default it is what `page_url()` returns.
        """
        return f"{(page_url or self.page_url()).rstrip('/')}{LINK_PATH}?token={invitation.secret}"

    def people(self) -> Iterator[pb.Person]:
        """Yields everyone who has a role or a way to sign in, by name."""
        return self._pages(self._access.ListPeople, pb.ListPeopleRequest(), "people")

    def set_roles(self, user: str, roles: Sequence[str], corpus: str = "-", *, etag: str = "") -> pb.Person:
        """Replaces a user's roles in a corpus.

        Args:
            user: The user's name.
            roles: All the roles that the user is to have there, which may be none.
            corpus: The corpus's id, or `-` for every corpus.
            etag: The etag as it was read. Without it, a change since then goes unnoticed.

        Returns:
            The person, with their new roles.

        Raises:
            Aborted: The person's roles have changed since the `etag` was read.
            NotFound: Nobody of that name has access.
        """
        request = pb.SetRolesRequest(
            parent=corpus_name(corpus), user=user, roles=map(_role, many(roles)), etag=etag
        )
        return self._call(self._access.SetRoles, request)

    def remove_person(self, user: str, *, etag: str = "") -> None:
        """Takes away all of a user's roles, tokens, sessions and links. Their answers stay.

        Args:
            user: The user's name.
            etag: The etag as it was read. Without it, a change since then goes unnoticed.

        Raises:
            Aborted: The person's roles have changed since the `etag` was read.
            NotFound: Nobody of that name has access.
        """
        self._call(self._access.RemovePerson, pb.RemovePersonRequest(user=user, etag=etag))

    def create_token(self, user: str, lifetime: timedelta | None = None) -> pb.Token:
        """Makes an API token, which has the roles that are granted to `user:NAME`.

        Args:
            user: The name of a person or a system.
            lifetime: How long the token holds. By default it holds until it is revoked.

        Returns:
            The token. Its `secret` is shown only this once.

        Example:
            >>> token = client.create_token("registry")
            >>> client.grant("claims", "user:registry", "reader").member
            'user:registry'
            >>> client.revoke_token(token.token_id)
            1
        """
        request = pb.CreateTokenRequest(user=user)
        if lifetime is not None:
            request.lifetime.FromTimedelta(lifetime)
        return self._call(self._access.CreateToken, request)

    def tokens(self) -> Iterator[pb.Token]:
        """Yields the API tokens, oldest first and without their secrets."""
        return self._pages(self._access.ListTokens, pb.ListTokensRequest(), "tokens")

    def revoke_token(self, token_id: str) -> int:
        """Revokes an API token and the sessions that it opened, and returns their number.

        Args:
            token_id: The token's id.

        Raises:
            NotFound: No token has that id.
        """
        return self._call(self._access.RevokeTokens, pb.RevokeTokensRequest(token_id=token_id)).revoked_count

    def revoke_user(self, user: str) -> int:
        """Revokes all of a user's tokens and sessions, and returns their number.

        Args:
            user: The user's name.
        """
        return self._call(self._access.RevokeTokens, pb.RevokeTokensRequest(user=user)).revoked_count

    def grant(self, corpus: str, member: str, role: str) -> pb.Grant:
        """Gives a member a role in a corpus, which need not exist yet. A repeat changes nothing.

        Args:
            corpus: The corpus's id, or `-` for every corpus.
            member: `user:NAME` or `group:NAME`.
            role: One of reader, reviewer, ingester and admin.

        Returns:
            The grant.

        Raises:
            InvalidArgument: The member or the role is not of that form.
        """
        request = pb.CreateGrantRequest(parent=corpus_name(corpus), member=member, role=_role(role))
        return self._call(self._access.CreateGrant, request)

    def remove_grant(self, corpus: str, member: str, role: str) -> None:
        """Takes a role away from a member. A repeat changes nothing.

        Args:
            corpus: The corpus's id, or `-` for every corpus.
            member: `user:NAME` or `group:NAME`.
            role: One of reader, reviewer, ingester and admin.

        Raises:
            InvalidArgument: The member or the role is not of that form.
        """
        request = pb.DeleteGrantRequest(parent=corpus_name(corpus), member=member, role=_role(role))
        self._call(self._access.DeleteGrant, request)

    def grants(self, corpus: str = "-") -> Iterator[pb.Grant]:
        """Yields the grants that hold in a corpus.

        Args:
            corpus: The corpus's id, or `-` for every corpus.
        """
        request = pb.ListGrantsRequest(parent=corpus_name(corpus))
        return self._pages(self._access.ListGrants, request, "grants")

    def access_log(
        self,
        corpus: str = "-",
        *,
        user: str = "",
        action: str = "",
        document_id: str = "",
        since: datetime | None = None,
    ) -> Iterator[pb.AccessLogEntry]:
        """Lists who read, answered, exported, promoted or deleted what.

        Args:
            corpus: The corpus's id, or `-` for every corpus.
            user: The user whose calls to list. By default everyone's are listed.
            action: The one action to list, such as read, answer, export, promote or delete.
            document_id: A document that the calls must have named or shown.
            since: The earliest time to list. A time without a zone is in UTC.

        Yields:
            Each entry, newest first.
        """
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
