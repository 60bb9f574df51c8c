"""Mends the messages that RabbitMQ 4 cannot convert to AMQP 0-9-1. Usage: unstick.py QUEUE, with AMQP_URL set.

It reads the queue over AMQP 1.0. Where a message has a property of a type that AMQP 0-9-1 lacks, it queues a copy
with that property as text, and removes the original once the copy is confirmed. Other messages stay as they are.
"""

import os
import sys
import time
from urllib.parse import quote, unquote, urlsplit
from uuid import UUID

from proton import Array, Described, Message, Timeout, char, decimal32, decimal64, decimal128, ulong
from proton.utils import BlockingConnection

QUIET_SECONDS = 10
DEATHS = "x-opt-deaths"  # RabbitMQ's own array, which it does convert.


def is_foreign(value: object) -> bool:
    if isinstance(value, dict):
        return any(is_foreign(part) for entry in value.items() for part in entry)
    if isinstance(value, list):
        return any(is_foreign(element) or isinstance(element, ulong) for element in value)
    return isinstance(value, (UUID, char, decimal32, decimal64, decimal128, Array, Described))


def mend(message: Message) -> bool:
    """Turns the foreign values into text, and reports whether there were any."""
    tables = [message.properties or {}, message.annotations or {}]
    foreign = [(table, name) for table in tables for name, value in table.items() if name != DEATHS and is_foreign(value)]
    for table, name in foreign:
        table[name] = str(table[name])
    return bool(foreign)


def unstick(url: str, queue: str) -> int:
    virtual_host = unquote(urlsplit(url).path[1:]) or "/"
    connection = BlockingConnection(url, virtual_host=f"vhost:{virtual_host}", allowed_mechs="PLAIN")
    address = "/queues/" + quote(queue, safe="")
    sender, receiver = connection.create_sender(address), connection.create_receiver(address, credit=10)
    fixed, last_fixed = 0, time.monotonic()
    try:
        while time.monotonic() - last_fixed < QUIET_SECONDS:
            message = receiver.receive(timeout=QUIET_SECONDS)
            if mend(message):
                sender.send(message)  # This waits for the confirm, and raises if the copy is refused.
                receiver.accept()
                fixed, last_fixed = fixed + 1, time.monotonic()
            else:
                receiver.fetcher.unsettled.pop()  # It stays unsettled, so it goes back when the connection closes.
    except Timeout:
        pass
    finally:
        connection.close()
    return fixed


if __name__ == "__main__":
    print(unstick(os.environ["AMQP_URL"], sys.argv[1]), "fixed")
