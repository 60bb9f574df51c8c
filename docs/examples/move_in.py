"""Prints what a hand-built TTL ladder still owes, as JSON Lines for `redial send --file`. It removes no message.

Usage: move_in.py WORK_QUEUE WAIT_QUEUE=SECONDS..., with the wait queues in the ladder's order, and AMQP_URL set
"""

import json
import os
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timezone

import pika


def convert(message: bytes) -> dict[str, str]:
    """Change this to fit your messages. The id must be the same on each run, and the one that your producers now give Redial."""
    old = json.loads(message)
    return {"id": f"paid-{old['order']}", "notify_url": old["url"], "body": old["payload"]}


@dataclass
class Owed:
    message: bytes
    rung: int
    due: float | None  # None is now


def read(channel: pika.channel.Channel, queue: str) -> Iterator[tuple[pika.BasicProperties, bytes]]:
    """Acknowledges nothing, so each message goes back to its queue when the connection closes."""
    while True:
        delivery, properties, message = channel.basic_get(queue)
        if delivery is None:
            return
        yield properties, message


def find_owed(channel: pika.channel.Channel, work_queue: str, waits: dict[str, int]) -> Iterator[Owed]:
    rungs = {queue: rung for rung, queue in enumerate(waits, start=1)}
    for queue, seconds in waits.items():
        for properties, message in read(channel, queue):
            # A timestamp is rounded down to a second. Without one, the whole wait begins again, so that no attempt is early.
            entered = properties.timestamp + 1 if properties.timestamp else time.time()
            yield Owed(message, rungs[queue], entered + seconds)
    # This comes last, because a message that expires meanwhile moves here. RabbitMQ notes the queue that it last left.
    for properties, message in read(channel, work_queue):
        deaths = (properties.headers or {}).get("x-death")
        yield Owed(message, rungs[deaths[0]["queue"]] if deaths else 0, None)


def main(work_queue: str, *wait_queues: str) -> None:
    waits = {queue: int(seconds) for queue, _, seconds in (argument.rpartition("=") for argument in wait_queues)}
    unreadable = 0
    with pika.BlockingConnection(pika.URLParameters(os.environ["AMQP_URL"])) as connection:
        for owed in find_owed(connection.channel(), work_queue, waits):
            try:
                notification: dict[str, str | int] = {**convert(owed.message), "start_rung": owed.rung}
            except (ValueError, KeyError, TypeError) as error:
                print(f"cannot convert {owed.message[:200]!r}: {type(error).__name__}: {error}", file=sys.stderr)
                unreadable += 1
                continue
            if owed.due is not None:
                notification["deliver_at"] = datetime.fromtimestamp(owed.due, timezone.utc).isoformat()
            print(json.dumps(notification))
    if unreadable:
        sys.exit(f"{unreadable} could not be converted, and are not in the output")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
