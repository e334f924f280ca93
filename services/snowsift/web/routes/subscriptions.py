"""These routes show an admin how a corpus's subscriptions are doing, and pause or resume one."""

from fastapi import APIRouter, Response

from snowsift.web.context import Context
from snowsift.web.fields import Checkbox, Text
from snowsift.web.urls import CORPUS

router = APIRouter(prefix=f"{CORPUS}/subscriptions")


@router.get("")
def listing(context: Context) -> Response:
    return context.show("subscriptions.html", listed=list(context.client.subscriptions(context.corpus)))


@router.post("/{subscription}/pause")
def pause(context: Context, subscription: str, etag: Text, paused: Checkbox = False) -> Response:
    context.client.update_subscription(context.corpus, subscription, paused=paused, etag=etag)
    return context.go(f"{context.corpus}/subscriptions")
