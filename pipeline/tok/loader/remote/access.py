"""A loader's dealings with folders behind URLs. With none, it does nothing, and imports nothing more."""

from typing import TYPE_CHECKING, Any

from tok.base.sizes import parse_size
from tok.loader.order.cursor import Share
from tok.loader.prefetch import Threads, Workers
from tok.loader.remote.needs import require_room_for_all, warn_of_shared_reads
from tok.loader.rows.mixture import Mixture
from tok.loader.rows.packed import PackedFiles
from tok.loader.tasks.task import Task
from tok.storage.places import Location
from tok.tokens.fetching import Fetching
from tok.tokens.reader import FolderReader

if TYPE_CHECKING:
    from tok.loader.remote.supply import Supply
    from tok.storage.fetch.cache import Cache


class Remote:
    def __init__(self, folder: Location | None, size: int | str | None) -> None:
        self._folder, self._size = folder, None if size is None else parse_size("cache_size", size)
        self._cache: Cache | None = None
        self._supply: Supply | None = None
        self._read_at_random: list[FolderReader] = []

    def _open_cache(self) -> "Cache":
        from tok.storage.fetch.cache import Cache

        self._cache = Cache(self._folder, self._size)
        return self._cache

    def prepare(self, readers: list[FolderReader], task: Task) -> None:
        if task.KIND != "packed":
            self.hold_all(readers, f"tok.{type(task).__name__}")
            return
        fetching = Fetching(self._open_cache(), kept_bytes=0)  # the supply decides what stays mapped
        for reader in readers:
            reader.fetching = fetching

    def hold_all(self, readers: list[FolderReader], who: str = "tok.Dataset") -> None:
        cache, self._read_at_random = self._open_cache(), readers
        require_room_for_all(cache, readers, who)
        for reader in readers:
            reader.fetching = Fetching(cache, cache.limit)

    def supply(self, mixture: Mixture, share: Share) -> "Supply | None":
        if self._cache is not None and isinstance(mixture.gatherer, PackedFiles):
            from tok.loader.remote.supply import Supply

            self._supply = Supply(mixture, mixture.gatherer, self._cache, share)
            warn_of_shared_reads(share)
        return self._supply

    def start(self, threads: Threads) -> Workers | None:
        """The threads that fetch ahead, for a feed from a new position."""
        if self._cache is None:
            return None
        from tok.loader.remote.supply import FETCHED_AT_ONCE, fetch_everything

        fetchers = threads.pool(FETCHED_AT_ONCE, "tok-fetch")
        if self._supply is not None:
            self._supply.start_afresh()
        fetch_everything(self._read_at_random, fetchers)
        return fetchers

    def close(self) -> None:
        """Lets go of the files, so that another run can evict them."""
        if self._supply is not None:
            self._supply.close()

    def stats(self) -> dict[str, Any]:
        fetched, waited = (self._cache.fetched_bytes, self._cache.waited_seconds) if self._cache else (0, 0.0)
        return {"bytes_fetched": fetched, "fetch_wait_seconds": waited}
