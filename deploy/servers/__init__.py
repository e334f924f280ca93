"""This package installs the real backing servers on first use, and runs each on loopback."""

from deploy.servers.opensearch import OpenSearch
from deploy.servers.pgbouncer import PgBouncer
from deploy.servers.postgres import Postgres
from deploy.servers.redis import Redis
from deploy.servers.s3 import S3
from deploy.servers.server import Server, ServerError
from deploy.servers.triton import Triton

__all__ = ["S3", "OpenSearch", "PgBouncer", "Postgres", "Redis", "Server", "ServerError", "Triton"]
