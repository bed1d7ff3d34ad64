"""Sharing objects that are costly to make and serve one thread at a time, such as an encoder with a warm cache.

A thread borrows an idle one or has a new one made, so there are never more than there were threads asking at once.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

T = TypeVar("T")


class Lender(Generic[T]):
    """A stock of like objects, each of which is lent to one thread at a time."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._idle: list[T] = []

    @contextmanager
    def borrowed(self) -> Iterator[T]:
        """Lend an object. After an error it is dropped, since its state is not known."""
        try:
            item = self._idle.pop()
        except IndexError:
            item = self._make()
        yield item
        self._idle.append(item)
