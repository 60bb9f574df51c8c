"""Publishes over AMQP 1.0, with a UUID property. Usage: publish_amqp10.py URL ADDRESS ID BODY [TTL_SECONDS]."""

import sys
from uuid import uuid4

from proton import Message
from proton.utils import BlockingConnection


def publish(url: str, address: str, message_id: str, body: str, ttl_seconds: str = "0") -> None:
    message = Message(id=message_id, body=body.encode(), inferred=True, durable=True, ttl=float(ttl_seconds))
    message.properties = {"request": uuid4(), "x-delay": 100}
    connection = BlockingConnection(url, virtual_host="vhost:/", allowed_mechs="PLAIN")
    connection.create_sender(address).send(message)
    connection.close()


if __name__ == "__main__":
    publish(*sys.argv[1:])
