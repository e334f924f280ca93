"""This module implements AccessService."""

import re
import time
from typing import Any

import grpc
import sqlalchemy as sa
from google.protobuf.empty_pb2 import Empty
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.errors import FailedPrecondition, InvalidArgument, NotFound
from snowsift.runtime.access import rules, users
from snowsift.runtime.access.directory import Directory, add_token, known_as, spellings, tokens_of
from snowsift.runtime.access.log import AccessLog
from snowsift.runtime.access.orm import AccessRecord, Grant, Token
from snowsift.runtime.access.people import People
from snowsift.runtime.rpc import calls, requests
from snowsift.runtime.rpc.callers import OWNER, Role, printable_name
from snowsift.v1 import access_pb2 as pb
from snowsift.v1.access_pb2_grpc import AccessServiceServicer

Context = grpc.ServicerContext
INVITATION_SECONDS = 7 * 24 * 3600
OWNER_LINK_SECONDS = 24 * 3600
_LONGEST_TOKEN_DAYS, _LONGEST_INVITATION_DAYS = 36600, 30


class AccessServicer(AccessServiceServicer):
    def __init__(self, directory: Directory, log: AccessLog) -> None:
        self._directory, self._database = directory, directory.database
        self._log, self._people = log, People(directory)

    def GetCaller(self, request: pb.GetCallerRequest, context: Context) -> pb.Caller:
        caller = calls.current().caller
        if request.parent:
            caller.require(_corpus(request.parent), [_role(role, "any_of") for role in request.any_of])
        grants = [pb.Grant(corpus=corpus, role=role) for corpus, role in sorted(caller.roles)]
        return pb.Caller(user=caller.user, grants=grants, credential=caller.credential)

    def CreateSession(self, request: pb.CreateSessionRequest, context: Context) -> pb.Token:
        caller = calls.current().caller
        if caller.session:
            raise FailedPrecondition("A session cannot open another. Sign in with a link or a token.")
        return _token(*self._directory.open_session(caller))

    def EndSession(self, request: pb.EndSessionRequest, context: Context) -> Empty:
        with self._database.write() as session:
            self._directory.revoke(session, Token.id == calls.current().caller.session)
        return Empty()

    def CreateToken(self, request: pb.CreateTokenRequest, context: Context) -> pb.Token:
        seconds, user = _lifetime(request, _LONGEST_TOKEN_DAYS), _name(request.user, "user")
        with self._database.write() as session:
            return _token(*add_token(session, known_as(session, user), seconds and time.time() + seconds))

    def CreateInvitation(self, request: pb.CreateInvitationRequest, context: Context) -> pb.Token:
        corpus, role = _corpus(request.parent), _role(request.role, "role") if request.role else None
        seconds = _lifetime(request, _LONGEST_INVITATION_DAYS) or INVITATION_SECONDS
        return _token(*self._people.invite(_name(request.user, "user"), corpus, role, seconds))

    def CreateOwnerLink(self, request: pb.CreateOwnerLinkRequest, context: Context) -> pb.Token:
        """Returns a link whose session is admin in every corpus, whatever roles its name has."""
        user, end = calls.current().user, time.time() + OWNER_LINK_SECONDS
        with self._database.write() as session:
            return _token(*add_token(session, user, end, OWNER, is_link=True))

    def ListPeople(self, request: pb.ListPeopleRequest, context: Context) -> pb.ListPeopleResponse:
        size, (after,) = requests.page_size(request.page_size), requests.page_start(request.page_token, "")
        later = [person for key, person in self._people.all().items() if key > after]
        people, token = requests.page(later, size, lambda person: users.key(person.user))
        return pb.ListPeopleResponse(people=people, next_page_token=token)

    def SetRoles(self, request: pb.SetRolesRequest, context: Context) -> pb.Person:
        user, roles = _name(request.user, "user"), {_role(role, "roles") for role in request.roles}
        return self._people.set_roles(user, _corpus(request.parent), roles, request.etag)

    def RemovePerson(self, request: pb.RemovePersonRequest, context: Context) -> Empty:
        self._people.remove(_name(request.user, "user"), request.etag)
        return Empty()

    def ListTokens(self, request: pb.ListTokensRequest, context: Context) -> pb.ListTokensResponse:
        query = sa.select(Token).filter_by(origin="")
        rows, token = requests.page_of_rows(self._database, query, Token.id, request)
        return pb.ListTokensResponse(tokens=map(_token, rows), next_page_token=token)

    def RevokeTokens(self, request: pb.RevokeTokensRequest, context: Context) -> pb.RevokeTokensResponse:
        with self._database.write() as session:
            if request.user:
                which = tokens_of(session, _name(request.user, "user"))
            elif session.get(Token, _name(request.token_id, "token_id")):
                which = Token.id == request.token_id
            else:
                raise NotFound("No token has that id.")
            return pb.RevokeTokensResponse(revoked_count=self._directory.revoke(session, which))

    def CreateGrant(self, request: pb.CreateGrantRequest, context: Context) -> pb.Grant:
        with self._directory.changing() as session:
            return requests.message_of(pb.Grant, self._directory.grant(session, *_granted(request)))

    def DeleteGrant(self, request: pb.DeleteGrantRequest, context: Context) -> Empty:
        self._directory.take_away(*_granted(request))
        return Empty()

    def ListGrants(self, request: pb.ListGrantsRequest, context: Context) -> pb.ListGrantsResponse:
        size = requests.page_size(request.page_size)
        after = requests.page_start(request.page_token, "", "", 0)
        key = Grant.corpus, Grant.member, Grant.role
        query = sa.select(Grant).where(sa.tuple_(*key) > tuple(after)).order_by(*key).limit(size + 1)
        if (corpus := _corpus(request.parent)) != names.EVERY_CORPUS:
            query = query.where(Grant.corpus.in_([corpus, names.EVERY_CORPUS]))
        grants = [requests.message_of(pb.Grant, row) for row in self._database.scalars(query)]
        last = grants[size - 1] if len(grants) > size else None
        token = requests.page_token(last.corpus, last.member, last.role) if last else ""
        return pb.ListGrantsResponse(grants=grants[:size], next_page_token=token)

    def ListAccessLog(self, request: pb.ListAccessLogRequest, context: Context) -> pb.ListAccessLogResponse:
        query = sa.select(AccessRecord).where(AccessRecord.time >= request.start_time.ToNanoseconds() / 1e9)
        if (corpus := _corpus(request.parent)) != names.EVERY_CORPUS:
            query = query.filter_by(corpus=corpus)
        if action := request.action.strip().lower():
            if action not in rules.ACTIONS:
                raise InvalidArgument(f"The action is one of: {', '.join(rules.ACTIONS)}.", field="action")
            query = query.filter_by(action=action)
        self._log.flush()
        with self._database.read() as session:
            if request.document_id:
                query = _about_document(session, query, names.checked_document_id(request.document_id))
            if user := request.user.strip():
                logged = session.scalars(sa.select(AccessRecord.user).distinct()).all()
                query = query.where(AccessRecord.user.in_(spellings(logged, _name(user, "user"))))
            rows, token = requests.page_of_rows(session, query, AccessRecord.id, request, newest_first=True)
        entries, token = requests.shortened(list(map(_entry, rows)), [row.id for row in rows], token)
        return pb.ListAccessLogResponse(entries=entries, next_page_token=token)


def _about_document(session: Session, query: sa.Select[AccessRecord], id_: str) -> sa.Select[AccessRecord]:
    """Keeps the entries on a document. Unless one has exactly that id, case and spaces are ignored."""

    def naming(documents: Any, line: str) -> sa.Select[AccessRecord]:
        # Not LIKE, which SQLite takes without regard to case.
        return query.where(sa.func.replace(documents, line, "") != documents)

    exact = naming(AccessRecord.documents, f"\n{id_}\n")
    if session.scalar(exact.limit(1)):
        return exact
    # The databases fold only ASCII.
    folded = id_.strip().encode().lower().decode()
    return naming(sa.func.lower(AccessRecord.documents), f"\n{folded}\n")


def _corpus(name: str) -> str:
    return name if name == names.EVERY_CORPUS else names.corpus(name, "parent")


def _name(value: str, field: str) -> str:
    if not value or printable_name(value) != value:
        raise InvalidArgument(
            f"{field} must have 1 to 200 printable characters, and no space at either end.", field=field
        )
    return value


def _lifetime(request: pb.CreateTokenRequest | pb.CreateInvitationRequest, most_days: int) -> float | None:
    seconds = request.lifetime.ToNanoseconds() / 1e9 if request.HasField("lifetime") else None
    if seconds is not None and not 0 < seconds <= most_days * 86400:
        raise InvalidArgument(f"The lifetime is above zero, and up to {most_days:,} days.", field="lifetime")
    return seconds


def _role(role: Role, field: str) -> Role:
    if not role or role not in pb.Role.values():
        raise InvalidArgument("A role is reader, reviewer, ingester or admin.", field=field)
    return role


def _granted(request: pb.CreateGrantRequest | pb.DeleteGrantRequest) -> tuple[str, str, Role]:
    if not re.match("user:|group:", request.member):
        raise InvalidArgument("A member is user:NAME or group:NAME.", field="member")
    _name(request.member.partition(":")[2], "member")
    return _corpus(request.parent), request.member, _role(request.role, "role")


def _token(row: Token, secret: str = "") -> pb.Token:
    return requests.message_of(pb.Token, row, token_id=row.id, secret=secret)


def _entry(row: AccessRecord) -> pb.AccessLogEntry:
    return requests.message_of(pb.AccessLogEntry, row, document_ids=filter(None, row.documents.split("\n")))
