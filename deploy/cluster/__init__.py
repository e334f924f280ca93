"""This package runs every service and worker as its own process, on the real servers, on loopback."""

from deploy.cluster.layout import Cluster, Stores

__all__ = ["Cluster", "Stores"]
