"""Keeping batches ready. Workers only ever run what the trainer's thread has asked for, so they idle at no cost."""

import os
import time
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor

from tok.loader.batches import Batches
from tok.loader.devices import Sent

BRIEF_STEP_SECONDS = 0.0004  # a trainer that comes back sooner than this is faster than the workers


class Prefetcher:
    """The batches from one position on."""

    def __init__(self, batches: Batches, epoch: int, position: int, workers: int, bundles_ahead: int) -> None:
        self._batches, self._bundles = batches, batches.bundles(epoch, position)
        self._pool = ThreadPoolExecutor(workers, "tok-loader") if workers else None
        self._ahead = bundles_ahead
        self._pending: deque[Future[list[Sent]]] = deque()
        self._ready: deque[Sent] = deque()
        self._refilled, self._taken = 0.0, 0
        self.process = os.getpid()

    def take(self) -> Sent:
        if not self._ready:
            if self._pool is None:
                self._ready.extend(self._batches.make(next(self._bundles), True))
            else:
                starved = time.perf_counter() - self._refilled < self._taken * BRIEF_STEP_SECONDS
                while len(self._pending) <= self._ahead:
                    self._pending.append(self._pool.submit(self._batches.make, next(self._bundles), starved))
                self._ready.extend(self._pending.popleft().result())
                self._refilled, self._taken = time.perf_counter(), len(self._ready)
        return self._ready.popleft()

    def close(self, wait: bool) -> None:
        if self.process != os.getpid():  # a forked child has none of the threads, and maybe their locks
            return
        if self._pool is not None:
            self._pool.shutdown(wait, cancel_futures=True)
        self._batches.close(wait)
        self._pending.clear()
        self._ready.clear()
