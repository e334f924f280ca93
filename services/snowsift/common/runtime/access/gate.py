"""Lets a call in, or not, and records it where it entered Snowsift."""

import hmac
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import unquote

from google.protobuf.message import Message

from snowsift.common.errors import Unauthenticated
from snowsift.common.runtime import calls
from snowsift.common.runtime.access import rules
from snowsift.common.runtime.access.callers import Caller, tidied
from snowsift.common.runtime.access.directory import Directory
from snowsift.common.runtime.access.log import AccessLog, document_of, documents_in
from snowsift.v1.access_pb2 import Role


@dataclass
class Admission:
    """One call, from its headers to its end."""

    caller: Caller
    method: str
    rule: rules.Rule | None
    action: str
    log: AccessLog | None
    """None for a call that Snowsift makes to itself."""
    secret: str = ""
    """To pass on, where the reply depends on who asks."""
    _resource: str = ""
    _detail: str = ""
    _documents: set[str] = field(default_factory=set)

    def check(self, request: Message) -> None:
        self._resource = rules.resource(request)
        if self.log:
            self.log.check_room()
            self._documents.add(document_of(self._resource))
            self._detail = _detail(request) if self.action == "manage" else ""
            self.note(request)
        rules.enforce(self.rule, self.caller, self._resource)

    def note(self, message: Message) -> None:
        # Predict numbers its texts, and no document is behind them.
        if self.log and self.action and self.method not in ("Predict", "ListAccessLog"):
            self._documents.update(documents_in(message))

    def end(self, outcome: str, request_id: str) -> None:
        if self.log and (self.action or outcome == "PERMISSION_DENIED"):
            self.log.add(
                self._documents,
                user=self.caller.user,
                credential=self.caller.credential,
                action=self.action or "read",
                method=self.method,
                corpus=self._resource and rules.corpus_of(self._resource),
                resource=self._resource,
                detail=self._detail,
                outcome=outcome,
                request_id=request_id,
            )


@dataclass
class Gate:
    """Without a token, every caller counts as a service. Without a directory, only services get in."""

    token: str = field(repr=False)
    directory: Directory | None = None
    log: AccessLog | None = None

    def admit(self, service: str, method: str, headers: Mapping[str, str]) -> Admission:
        scheme, _, secret = headers.get(calls.TOKEN_HEADER, "").partition(" ")
        secret = secret if scheme.lower() == "bearer" else ""
        rule, nested = rules.of(service, method), False
        if not self.token or hmac.compare_digest(secret.encode(), self.token.encode()):
            nested, secret = calls.VIA_HEADER in headers, headers.get(calls.CALLER_HEADER, "")
            user = tidied(unquote(headers.get(calls.USER_HEADER, ""))) or "anonymous"
            own = Caller(user, "service" if self.token else "none", is_service=True)
            caller = self._identify(secret) if secret else own
        else:
            caller = self._identify(secret)
        action = rule.action if rule else ""
        if action == "read" and headers.get(calls.PURPOSE_HEADER) == "export":
            action = "export"
        passed_on = secret if rule and rule.scope is rules.Scope.CALLER else ""
        return Admission(caller, method, rule, action, None if nested else self.log, passed_on)

    def _identify(self, secret: str) -> Caller:
        if not secret or self.directory is None:
            raise Unauthenticated("This server needs a token. Set SNOWSIFT_TOKEN, or send a Bearer token.")
        return self.directory.identify(secret)


def _detail(request: Message) -> str:
    given = {field.name: value for field, value in request.ListFields()}
    if given.get("role") in Role.values():
        given["role"] = Role.Name(given["role"])
    return " ".join(str(given[name]) for name in ("member", "role", "user", "token_id") if name in given)
