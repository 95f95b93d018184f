"""Choosing where the recorded air is read: on this machine, or on the nodes of a cluster."""

from monitor.cluster import require_nats
from monitor.config import Config
from monitor.pipeline.air_store import AirStore, LocalAir


def air_store_of(config: Config) -> AirStore:
    if config.cluster is None:
        return LocalAir(config.data, config.threshold)
    require_nats()
    from monitor.cluster.air import ClusterAir

    return ClusterAir(config.data, config.cluster, config.threshold)
