"""Keeps each result in a database, once. Usage: results.py DATABASE, with AMQP_URL set.

It runs until it is stopped, and exits if it loses the broker, so run it under a supervisor that starts it again.
"""

import json
import os
import sqlite3
import sys

import pika

SCHEMA = "CREATE TABLE IF NOT EXISTS results (result_id TEXT PRIMARY KEY, id TEXT, state TEXT NOT NULL, last_error TEXT)"


def keep(database: sqlite3.Connection, document: bytes) -> None:
    result = json.loads(document)
    row = (result["result_id"], result.get("id"), result["state"], result.get("last_error"))
    with database:
        is_new = database.execute("INSERT OR IGNORE INTO results VALUES (?, ?, ?, ?)", row).rowcount == 1
        if is_new:  # Update your order here, in the same transaction.
            print(result["state"], result.get("id", ""), flush=True)


def consume(path: str) -> None:
    database = sqlite3.connect(path)
    database.execute(SCHEMA)
    with pika.BlockingConnection(pika.URLParameters(os.environ["AMQP_URL"])) as connection:
        channel = connection.channel()
        channel.basic_qos(prefetch_count=200)
        for delivery, _, document in channel.consume("redial.results"):
            keep(database, document)
            # After a crash here the result comes again, and the database knows its result_id.
            channel.basic_ack(delivery.delivery_tag)
    sys.exit("RabbitMQ cancelled the consumer")


if __name__ == "__main__":
    consume(sys.argv[1])
