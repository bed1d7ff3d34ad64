"""Keeps the cache supplied with the files of folders behind URLs. The order is known, so they are fetched ahead.

A bundle's own files are mapped, which keeps them in the cache. Those of the read-ahead are not, and are only the last
to be evicted, so no run can hold on to more than it needs.
"""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from tok.base.arrays import Array, Int64s, offsets_of
from tok.base.threads import ThreadPool
from tok.loader.order.cursor import Share
from tok.loader.order.shuffle import FILES_AT_A_TIME
from tok.loader.prefetch import Threads
from tok.loader.remote.needs import bytes_of_lane, lanes_on_this_machine, loaded_files, stored_bytes
from tok.loader.rows.mixture import Mixture, Window
from tok.loader.rows.packed import PackedFiles, SourceFile
from tok.loader.rows.read_ahead import Provide, RowReadAhead
from tok.loader.rows.rows import Picks
from tok.storage.fetch.cache import Cache, Demand, name_of
from tok.storage.folders.files import File
from tok.storage.remote.together import together

FETCHED_AT_ONCE = 24  # two in three are small, and only wait for an answer
BUNDLES_IN_A_WINDOW = 8  # at the least, unless one step is larger


class WholeSupply(RowReadAhead):
    """The read-ahead of a task that reads at random: it fetches every file as the loader starts."""

    def start(self, threads: Threads | None) -> Provide:
        if threads is not None:
            fetchers = threads.pool(FETCHED_AT_ONCE, "tok-fetch")
            demand = Demand(lambda: not fetchers.closed, is_urgent=False)
            for reader in (rows.reader for rows in self._mixture.sources if rows.reader.is_remote):
                for file in reader.manifest.all_files():
                    if file.header_bytes and file.role != "lines":
                        fetchers.submit(_without_holding, functools.partial(reader.fetch, file), demand)
        return super().start(threads)


class WindowSupply(RowReadAhead):
    """The read-ahead of packed rows: it fetches the files of the current shuffle windows, and those that follow."""

    serves_one_position = True  # the cache may have no room for two

    def __init__(self, mixture: Mixture, files: PackedFiles, cache: Cache, share: Share) -> None:
        super().__init__(mixture)
        self._files, self._cache = files, cache
        self._remote = {source: packed for source, packed in enumerate(files.folders) if packed.is_remote}
        window_rows, lanes = mixture.shuffling.window_rows, share.lanes
        self.most_bundle_steps = max(1, window_rows * lanes // (BUNDLES_IN_A_WINDOW * share.step_rows))
        self._current: dict[tuple[int, int], Window] = {}  # by source and lane
        self._asked: set[SourceFile] = set()
        self._uses: dict[int, Array] | None = None

        windows = -(-self.most_bundle_steps * share.step_rows // (lanes * window_rows)) + 1
        needs = {
            source: bytes_of_lane(packed, windows * window_rows, lanes)
            for source, packed in self._remote.items()
        }
        here = lanes_on_this_machine(share)
        needed = sum(
            min(here * needs[source], stored_bytes([packed])) for source, packed in self._remote.items()
        )
        cache.require_room(
            needed, "it must hold the files of the shuffle windows that this machine is reading"
        )
        self._reach = {source: need * min(2, cache.limit / max(1, needed)) for source, need in needs.items()}
        self._is_tight = 2 * stored_bytes(files.folders) > cache.limit
        if self._is_tight:  # only one bundle's files are open at a time
            self.most_workers = 1
        self._sizes = {
            source: np.array([sum(one.size for one in file.files) for file in packed.manifest.files])
            for source, packed in self._remote.items()
        }

    def start(self, threads: Threads | None) -> Provide:
        self._current, self._asked, self._uses = {}, set(), None
        from_disk = super().start(threads)  # a mixture may have local folders too
        fetchers = None if threads is None else threads.pool(FETCHED_AT_ONCE, "tok-fetch")

        def provide(picks: Picks, entered: Sequence[Window]) -> None:
            from_disk(picks, entered)
            for window in entered:
                self._enter(window)
            # What these rows need comes first, so that nothing competes with it.
            needed = picks if len(picks.rows) else self._mixture.any_row()
            self._open_files_of(needed, lambda: not (fetchers and fetchers.closed))
            if entered and fetchers:
                self._fetch_ahead(fetchers)

        return provide

    def close(self) -> None:
        self._files.close_remote_but(set())

    def _open_files_of(self, picks: Picks, wanted: Callable[[], bool]) -> None:
        """Open the files of those rows. If the cache has no room, let go of all others, and then wait for some."""
        files = self._files
        needed = {file for file in files.files_of(picks) if files.addresses[file].source in self._remote}
        let_go = functools.partial(files.close_remote_but, needed)
        if self._is_tight:
            let_go()
        demand = Demand(wanted, self._next_use, waits_for_room=False)
        if self._open_all(needed, demand):
            return
        let_go()  # which may be enough
        if self._open_all(needed, demand):
            return
        files.close_remote_but(set())
        with contextlib.ExitStack() as stack:
            with self._cache.waiting():
                stack.enter_context(self._cache.turn(wanted))
            self._open_all(needed, Demand(wanted, self._next_use, let_go=let_go))

    def _open_all(self, needed: set[int], demand: Demand) -> bool:
        """Return False, and keep no new file, if the cache has no room for some and the demand does not wait."""
        files = self._files
        closed = list(itertools.filterfalse(files.is_open, needed))
        addresses = [files.addresses[file] for file in closed]
        fetches = self._fetches(addresses)
        if all(map(self._is_cached, addresses)):
            results = [fetch(demand) for fetch in fetches.values()]
        else:
            with self._cache.waiting():
                results = together(
                    lambda fetch: fetch(demand), [*fetches.values()], FETCHED_AT_ONCE, demand.wanted
                )
        fetched = {file: data for file, data in zip(fetches, results, strict=True) if data is not None}
        if len(fetched) < len(fetches):
            return False
        for file in closed:
            files.open(file, fetched)
        return True

    def _fetch_ahead(self, fetchers: ThreadPool) -> None:
        """Fetch the files within reach, nearest first. The worker that needs one meets any error again."""
        soon = [
            (uses[file], source, file)
            for source, uses in self._next_uses().items()
            for file in np.flatnonzero(uses < 1).tolist()
        ]
        addresses = [SourceFile(source, file) for _, source, file in sorted(soon)]
        demand = Demand(lambda: not fetchers.closed, self._next_use, is_urgent=False)
        new = [address for address in addresses if address not in self._asked]
        self._asked = set(addresses)
        closed = (address for address in new if not self._files.is_open(self._files.number_of(*address)))
        for fetch in self._fetches(itertools.filterfalse(self._is_cached, closed)).values():
            fetchers.submit(_without_holding, fetch, demand)

    def _is_cached(self, address: SourceFile) -> bool:
        files = loaded_files(self._remote[address.source], address.file, self._files.with_origins)
        return all(map(self._cache.touch, files))

    def _fetches(self, addresses: Iterable[SourceFile]) -> dict[File, Callable[[Demand], Array | None]]:
        return {
            file: functools.partial(self._remote[source].fetch, file)
            for source, number in addresses
            for file in loaded_files(self._remote[source], number, self._files.with_origins)
        }

    def _enter(self, window: Window) -> None:
        """Note a lane's latest window. Earlier laps are forgotten, since a rank may now be in other lanes."""
        current = self._current.get((window.source, window.lane))
        if window.source in self._remote and (current is None or window > current):
            others = {
                key: other
                for key, other in self._current.items()
                if key[0] != window.source or other.lap >= window.lap
            }
            self._current, self._uses = others | {(window.source, window.lane): window}, None

    def _next_uses(self) -> dict[int, Array]:
        """Return, for each file of each source, the bytes before it in its lane, as a share of the read-ahead."""
        if (uses := self._uses) is not None:
            return uses
        uses = {source: np.full(len(sizes), np.inf) for source, sizes in self._sizes.items()}
        for window in self._current.values():
            files, within_reach = self._upcoming(window)
            distances = np.cumsum(self._sizes[window.source][files]) / (self._reach[window.source] + 1)
            distances[within_reach:] += 1
            np.minimum.at(uses[window.source], files, distances)
        self._uses = uses
        return uses

    def _upcoming(self, window: Window) -> tuple[Int64s, int]:
        """Return a lane's files from that window to the end of the next lap, and how many may be fetched ahead.

        The next lap is begun only from this one's last window. It is not begun from the first lap of a single
        source, with which most runs end; if the run does go on, the workers ask for those files a few steps ahead.
        """
        mixture, window_rows = self._mixture, self._mixture.shuffling.window_rows
        following = mixture.start_of_next_lap(window)
        now, then = (mixture.lane(one.source, one.lane).files_in(one.lap) for one in (window, following))
        first = _group_of(now.sizes, window.number * window_rows)
        within_reach = len(now.files) - first
        is_likely_last = window.lap == 0 and len(mixture.sources) == 1
        if mixture.window_after(window) == following and not is_likely_last:
            within_reach += _group_of(then.sizes, window_rows - 1) + FILES_AT_A_TIME
        return np.concatenate([now.files[first:], then.files]), within_reach

    @functools.cached_property
    def _address_of(self) -> dict[str, SourceFile]:
        return {
            name_of(one): SourceFile(source, number)
            for source, packed in self._remote.items()
            for number, file in enumerate(packed.manifest.files)
            for one in file.files
        }

    def _next_use(self, name: str) -> float | None:
        """Return how far off a cached file's next use is, or None if this run has none in view."""
        if (address := self._address_of.get(name)) is None:
            return None
        use = float(self._next_uses()[address.source][address.file])
        return None if use == np.inf else use


def _group_of(sizes: Int64s, row: int) -> int:
    """Return the first of the files that are read together with the one that has that row."""
    file = int(offsets_of(sizes)[1:].searchsorted(row, "right"))
    return file - file % FILES_AT_A_TIME


def _without_holding(fetch: Callable[[Demand], Array | None], demand: Demand) -> None:
    """Fetch a file and drop its map, so that the cache is free to evict it."""
    fetch(demand)
