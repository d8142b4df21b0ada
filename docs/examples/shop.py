"""A small program whose events are easy to work out, for the one-liners."""

import gc
import os

PRICES = {"tea": 3, "cake": 4.5}


class Order:
    pass


class PaidOrder(Order):
    pass


def price(item: str) -> float:
    try:
        return PRICES[item]
    except KeyError:
        return 0


def checkout(items: list[str]) -> Order:
    order = Order()
    if sum(map(price, items)) > 0:
        order.__class__ = PaidOrder
    return order


def close_day() -> None:
    gc.collect()
    os.listdir(".")


for _ in range(100):
    checkout(["tea", "cake", "soup"])
close_day()
