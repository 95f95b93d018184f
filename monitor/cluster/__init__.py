"""Many machines as one monitor, joined by NATS JetStream. Importing this package alone does not import nats."""

from importlib.util import find_spec

from store.errors import UsageError


def require_nats() -> None:
    if find_spec("nats") is None:
        raise UsageError("a cluster needs the NATS client: pip install 'airtally[cluster]'")
