"""Small pieces of the sentences that people read."""

import time


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def local_time(at: int) -> str:
    """A time in milliseconds, as this device's clock would show it."""
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(at // 1000))
