"""This module reports how far the subscriptions are behind. No label names one."""

import time
from contextlib import suppress

import sqlalchemy as sa
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from snowsift.errors import Unavailable
from snowsift.inference.outbound.orm import Subscription
from snowsift.inference.outbound.subscriptions import oldest_pending_time
from snowsift.runtime.storage.database import Database


class SubscriptionMetrics(Collector):
    def __init__(self, database: Database) -> None:
        self._database = database

    def collect(self) -> list[GaugeMetricFamily]:
        with suppress(Unavailable), self._database.read() as session:
            rows, now = session.scalars(sa.select(Subscription)).all(), time.time()
            lag = max((now - (oldest_pending_time(session, row) or now) for row in rows), default=0)
            failing = sum(bool(row.failure_count) for row in rows)
            return [
                GaugeMetricFamily(
                    "snowsift_subscription_lag_seconds", "The oldest unsent change's age.", lag
                ),
                GaugeMetricFamily(
                    "snowsift_failing_subscriptions", "Those whose last attempt failed.", failing
                ),
            ]
        return []
