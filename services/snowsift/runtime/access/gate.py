"""This module admits or refuses a call, and records it where it entered Snowsift."""

import hmac
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import unquote

from google.protobuf.message import Message

from snowsift.errors import Unauthenticated
from snowsift.runtime import origins, tokens
from snowsift.runtime.access import rules
from snowsift.runtime.access.directory import Directory
from snowsift.runtime.access.log import AccessLog, document_of, documents_in
from snowsift.runtime.rpc import calls
from snowsift.runtime.rpc.callers import Caller, printable_name
from snowsift.v1.access_pb2 import Role


@dataclass
class AdmittedCall:
    """An AdmittedCall follows one call from its headers to its end."""

    caller: Caller
    method: str
    rule: rules.Rule | None
    action: str
    log: AccessLog | None
    """The log is None for a call that Snowsift makes to itself."""
    secret: str = ""
    """The caller's secret is passed on where the reply depends on who asks."""
    request_id: str = ""
    _resource: str = ""
    _detail: str = ""
    _documents: set[str] = field(default_factory=set)
    _logged: set[str] | None = None
    """`_logged` holds the documents of an export that the log has already."""

    def check(self, request: Message) -> None:
        self._resource = rules.resource(request)
        if self.log:
            self.log.check_room()
            self._documents.add(document_of(self._resource))
            self._detail = _detail(request) if self.action == "manage" else getattr(request, "attempt", "")
            self._note(request)
        rules.enforce(self.rule, self.caller, self._resource)

    def release(self, response: Message) -> None:
        """Notes a reply's documents. Call it before the reply goes out, since an export is logged first."""
        self._note(response)
        if self.action == "export" and self._logged != self._documents:
            self._record(self._documents - (self._logged or set()), "OK")
            self._logged = set(self._documents)

    def end(self, outcome: str) -> None:
        already_logged = outcome == "OK" and self._logged is not None
        if (self.action or outcome == "PERMISSION_DENIED") and not already_logged:
            self._record(self._documents, outcome)

    def _note(self, message: Message) -> None:
        # The ids in a prediction are the caller's own, and no stored document is behind them.
        if self.log and self.action and self.method not in ("Predict", "PredictFile", "ListAccessLog"):
            self._documents.update(documents_in(message))

    def _record(self, documents: set[str], outcome: str) -> None:
        if self.log:
            self.log.add(
                documents,
                user=self.caller.user,
                credential=self.caller.credential,
                action=self.action or "read",
                method=self.method,
                corpus=self._resource and rules.corpus_of(self._resource),
                resource=self._resource,
                detail=self._detail,
                outcome=outcome,
                request_id=self.request_id,
            )


@dataclass
class Gate:
    """A Gate identifies callers.

    Without a token, every caller counts as a service. Without a directory, only services get in.
    """

    token: str = field(repr=False)
    directory: Directory | None = None
    log: AccessLog | None = None

    def is_from_a_job(self, headers: Mapping[str, str]) -> bool:
        return headers.get(calls.VIA_HEADER) == calls.VIA_JOB and self._is_own(_secret(headers))

    def admit(self, service: str, method: str, headers: Mapping[str, str], request_id: str) -> AdmittedCall:
        secret, rule, nested = _secret(headers), rules.of(service, method), False
        if self._is_own(secret):
            nested, secret = calls.VIA_HEADER in headers, headers.get(calls.CALLER_HEADER, "")
            user = printable_name(unquote(headers.get(calls.USER_HEADER, ""))) or "anonymous"
            own = Caller(user, "service" if self.token else "none", is_service=True)
            caller = self._identify(secret) if secret else own
        else:
            caller = self._identify(secret)
        action = rule.action if rule else ""
        if action == "read" and headers.get(calls.PURPOSE_HEADER) == "export":
            action = "export"
        passed_on = secret if rule and rule.scope is rules.Scope.CALLER else ""
        return AdmittedCall(caller, method, rule, action, None if nested else self.log, passed_on, request_id)

    def _is_own(self, secret: str) -> bool:
        given = secret.encode()
        return not self.token or any(
            hmac.compare_digest(given, own.encode()) for own in tokens.accepted(self.token)
        )

    def _identify(self, secret: str) -> Caller:
        if not secret or self.directory is None:
            raise Unauthenticated(
                "This server needs a token. Set SNOWSIFT_TOKEN, or send a Bearer token. "
                "If the server is your own, set SNOWSIFT_HOME to its home."
            )
        return self.directory.identify(secret)


def _secret(headers: Mapping[str, str]) -> str:
    scheme, _, secret = headers.get(calls.TOKEN_HEADER, "").partition(" ")
    return secret if scheme.lower() == "bearer" else ""


def _detail(request: Message) -> str:
    given = {field.name: value for field, value in request.ListFields()}
    if given.get("role") in Role.values():
        given["role"] = Role.Name(given["role"])
    if "roles" in given:
        given["role"] = " ".join(Role.Name(role) for role in given["roles"] if role in Role.values())
    if "subscription" in given:
        # A path or a query may hold a secret.
        with suppress(ValueError):
            given["origin"] = origins.of(given["subscription"].url)
    shown = ("member", "role", "user", "token_id", "subscription_id", "origin")
    return " ".join(str(given[name]) for name in shown if name in given)
