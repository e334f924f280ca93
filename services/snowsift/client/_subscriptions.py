"""This module holds the client's calls that give findings to other systems: subscriptions and FHIR."""

import json
from collections.abc import Iterator
from typing import Any, Literal

from snowsift.client._base import Base, corpus_name
from snowsift.errors import InvalidArgument
from snowsift.v1 import subscription_pb2 as pb
from snowsift.v1.fhir_pb2 import ListObservationsRequest
from snowsift.v1.fhir_pb2_grpc import FhirServiceStub
from snowsift.v1.inference_pb2 import CaseRowCriteria
from snowsift.v1.subscription_pb2_grpc import SubscriptionServiceStub

_PAYLOADS = {"changes": pb.Subscription.PAYLOAD_CHANGES, "fhir": pb.Subscription.PAYLOAD_FHIR}


class Subscriptions(Base):
    def observations(
        self, corpus: str, criteria: CaseRowCriteria | None = None, *, include_passages: bool = False
    ) -> Iterator[dict[str, Any]]:
        """Lists the table of cases as FHIR R4, once it is up to date.

        Args:
            corpus: The corpus's id.
            criteria: What a case must have, as for `case_rows`.
            include_passages: Whether to give the text of the best passages too.

        Yields:
            An Observation for each case and each concept or learned column, ready for `json.dumps`.

        Raises:
            NotFound: There is no such corpus or concept.
            FailedPrecondition: A model cannot score the cases.

        Example:
            >>> from snowsift.v1.inference_pb2 import CaseRowCriteria
            >>> smith = client.observations("claims", CaseRowCriteria(case_id="smith"))
            >>> [found] = (each for each in smith if each["code"]["text"] == "unrecorded")
            >>> found["valueCodeableConcept"]["text"], found["derivedFrom"][0]["display"]
            ('confirmed', 'letter.txt')
        """
        request = ListObservationsRequest(
            parent=corpus_name(corpus), criteria=criteria, include_passages=include_passages, page_size=500
        )
        stub = FhirServiceStub(self._connection.channel.grpc)
        return map(json.loads, self._pages(stub.ListObservations, request, "observations"))

    def create_subscription(
        self,
        corpus: str,
        name: str,
        url: str,
        *,
        payload: Literal["changes", "fhir"] = "changes",
        include_passages: bool = False,
        authorization: str = "",
        from_now: bool = False,
        paused: bool = False,
    ) -> pb.Subscription:
        """Has a corpus's feed posted to a URL, in order and at least once.

        Args:
            corpus: The corpus's id.
            name: The subscription's id.
            url: Where to post. The server's SNOWSIFT_SUBSCRIPTION_HOSTS must list its host.
            payload: Whether to post the feed's changes, or a FHIR Bundle of the cases' Observations.
            include_passages: Whether to send the text of passages too.
            authorization: The value of each request's Authorization header.
            from_now: Whether to send only what changes from now on.
            paused: Whether to send nothing until it is resumed.

        Returns:
            The subscription, with the `secret` that signs its requests. That is given only this once.

        Raises:
            AlreadyExists: The corpus has a subscription of this name.
            FailedPrecondition: The URL's host is not allowed.
        """
        if payload not in _PAYLOADS:
            raise InvalidArgument('The payload must be "changes" or "fhir".', field="payload")
        given = pb.Subscription(
            url=url,
            payload=_PAYLOADS[payload],
            include_passages=include_passages,
            authorization=authorization,
            paused=paused,
        )
        request = pb.CreateSubscriptionRequest(
            parent=corpus_name(corpus), subscription_id=name, subscription=given, from_now=from_now
        )
        return self._call(self._subscriptions.CreateSubscription, request)

    def subscriptions(self, corpus: str) -> Iterator[pb.Subscription]:
        """Lists a corpus's subscriptions, each with its `state`, `pending_count` and `last_error`."""
        request = pb.ListSubscriptionsRequest(parent=corpus_name(corpus))
        return self._pages(self._subscriptions.ListSubscriptions, request, "subscriptions")

    def subscription(self, corpus: str, name: str) -> pb.Subscription:
        """Returns one of what `subscriptions` lists.

        Raises:
            NotFound: There is no such subscription.
        """
        request = pb.GetSubscriptionRequest(name=_name(corpus, name))
        return self._call(self._subscriptions.GetSubscription, request)

    def update_subscription(
        self,
        corpus: str,
        name: str,
        *,
        url: str | None = None,
        authorization: str | None = None,
        paused: bool | None = None,
        etag: str = "",
    ) -> pb.Subscription:
        """Changes, pauses or resumes a subscription. One that is failing tries again at once.

        Args:
            corpus: The corpus's id.
            name: The subscription's id.
            url: Where to post from now on. With another host or port, the authorization is dropped.
            authorization: The value of the Authorization header. An empty one sends none.
            paused: Whether to send nothing.
            etag: The `etag` that the subscription must still have.

        Raises:
            NotFound: There is no such subscription.
            FailedPrecondition: The URL's host is not allowed.
            Aborted: The subscription has another etag.
        """
        wanted: dict[str, Any] = {"url": url, "authorization": authorization, "paused": paused}
        request = pb.UpdateSubscriptionRequest(
            subscription=pb.Subscription(name=_name(corpus, name), etag=etag, **wanted)
        )
        request.update_mask.paths.extend(field for field, value in wanted.items() if value is not None)
        return self._call(self._subscriptions.UpdateSubscription, request)

    def restart_subscription(self, corpus: str, name: str) -> pb.Subscription:
        """Sends everything again from the start of the feed, as to a receiver that has lost its copy.

        Raises:
            NotFound: There is no such subscription.
        """
        request = pb.RestartSubscriptionRequest(name=_name(corpus, name))
        return self._call(self._subscriptions.RestartSubscription, request)

    def rotate_subscription_secret(self, corpus: str, name: str) -> pb.Subscription:
        """Returns the subscription with a new `secret`. For a day, the old one signs each request too.

        Raises:
            NotFound: There is no such subscription.
        """
        request = pb.RotateSubscriptionSecretRequest(name=_name(corpus, name))
        return self._call(self._subscriptions.RotateSubscriptionSecret, request)

    def delete_subscription(self, corpus: str, name: str, *, etag: str = "") -> None:
        """Deletes a subscription. Its receiver is not told.

        Raises:
            NotFound: There is no such subscription.
            Aborted: The subscription has another etag than `etag`.
        """
        request = pb.DeleteSubscriptionRequest(name=_name(corpus, name), etag=etag)
        self._call(self._subscriptions.DeleteSubscription, request)

    @property
    def _subscriptions(self) -> SubscriptionServiceStub:
        return SubscriptionServiceStub(self._connection.channel.grpc)


def _name(corpus: str, name: str) -> str:
    return f"{corpus_name(corpus)}/subscriptions/{name.rpartition('/')[2]}"
