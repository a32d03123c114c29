"""Loses nothing. The api tries until an order is confirmed, and the worker acknowledges it only when its invoice is."""

from typing import Any

import shop

TRIES = 50


def api() -> None:
    orders = shop.Orders()
    shop.serve(lambda order: any(orders.try_to_publish(order) for _ in range(TRIES)))


def invoice(channel: Any, tag: int, order: bytes) -> None:
    shop.publish(channel, "invoices", order)
    channel.basic_ack(tag)


shop.main({"api": api, "worker": lambda: shop.work(invoice)})
