"""What airtally keeps in JetStream. The hub makes whatever of it is missing."""

import secrets
from dataclasses import replace

import msgspec
from nats.aio.client import Client
from nats.js import JetStreamContext
from nats.js.api import AckPolicy, ConsumerConfig, DiscardPolicy, RetentionPolicy, StreamConfig
from nats.js.errors import APIError, NotFoundError

from monitor.cluster import protocol
from monitor.config.cluster import ClusterConfig

OBJECTS_STREAM = f"OBJ_{protocol.BUCKET}"
_POINTERS_STREAM = f"KV_{protocol.BUCKET}"
_NOT_CLUSTERED = 10074
_ANSWER_S = 5

# When NATS is full it must refuse new events, which then wait on the nodes, and never drop old ones.
_EVENTS = StreamConfig(protocol.EVENTS_STREAM, subjects=[protocol.EVENTS_SUBJECT], discard=DiscardPolicy.NEW)
_TICKETS = StreamConfig(
    protocol.TICKETS_STREAM,
    subjects=[f"{protocol.TICKETS_SUBJECT}.*"],
    retention=RetentionPolicy.WORK_QUEUE,
    max_msgs_per_subject=1,
)


async def lay_out(jetstream: JetStreamContext, config: ClusterConfig) -> str:
    """Create what is missing. Returns an id that tells this queue of tickets from any earlier one."""
    if not await _exists(jetstream, protocol.EVENTS_STREAM):
        try:
            await jetstream.add_stream(replace(_EVENTS, num_replicas=config.replicas or 3))
        except APIError as error:
            if config.replicas or error.err_code != _NOT_CLUSTERED:
                raise
            await jetstream.add_stream(replace(_EVENTS, num_replicas=1))
    replicas = (await jetstream.stream_info(protocol.EVENTS_STREAM)).config.num_replicas
    if not await _exists(jetstream, protocol.TICKETS_STREAM):
        await jetstream.add_stream(replace(_TICKETS, num_replicas=replicas, description=secrets.token_hex(8)))
    if not await _exists(jetstream, _POINTERS_STREAM):
        await jetstream.create_key_value(bucket=protocol.BUCKET, replicas=replicas)
    if not await _exists(jetstream, OBJECTS_STREAM):
        await jetstream.create_object_store(protocol.BUCKET, replicas=replicas)
    try:
        lease_s = (await jetstream.consumer_info(protocol.TICKETS_STREAM, protocol.TICKETS_CONSUMER)).config.ack_wait
    except NotFoundError:
        lease_s = None
    if lease_s != config.lease_s:
        consumer = ConsumerConfig(
            durable_name=protocol.TICKETS_CONSUMER,
            ack_policy=AckPolicy.EXPLICIT,
            ack_wait=config.lease_s,
            max_ack_pending=-1,
        )
        await jetstream.add_consumer(protocol.TICKETS_STREAM, consumer)
    return (await jetstream.stream_info(protocol.TICKETS_STREAM)).config.description or ""


async def delete_message(client: Client, stream: str, place: int) -> None:
    """The client's own call has the server overwrite the message first, which is slow."""
    order = msgspec.json.encode({"seq": place, "no_erase": True})
    answer = await client.request(f"$JS.API.STREAM.MSG.DELETE.{stream}", order, _ANSWER_S)
    if error := msgspec.json.decode(answer.data).get("error"):
        raise APIError.from_error(error)


async def _exists(jetstream: JetStreamContext, stream: str) -> bool:
    try:
        await jetstream.stream_info(stream)
    except NotFoundError:
        return False
    return True
