"""Each program has one careless habit. The first is an api, and the others are workers."""

from typing import Any

import shop


def no_retry() -> None:
    """Asks for confirms, and answers 200 whatever they say."""
    orders = shop.Orders()
    shop.serve(lambda order: orders.try_to_publish(order) or True)


def refuse(requeue: bool) -> None:
    """Cannot handle the fifth order of a round. Its queue has no dead-letter exchange."""

    def handle(channel: Any, tag: int, order: bytes) -> None:
        if order.endswith(b"-5"):
            channel.basic_reject(tag, requeue=requeue)
        else:
            channel.basic_ack(tag)

    shop.work(handle)


shop.main({"no-retry": no_retry, "requeue": lambda: refuse(requeue=True), "reject": lambda: refuse(requeue=False)})
