"""Keeping the cache supplied with packed files. The order is known, so they are fetched ahead of it.

A bundle's own files are mapped, which keeps them in the cache. Those of the read-ahead are not, and are only the last
to be evicted, so no run can hold on to more than it needs.
"""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from tok.base.arrays import Array, Int64s, offsets_of
from tok.loader.order.cursor import Share
from tok.loader.order.shuffle import FILES_AT_A_TIME
from tok.loader.prefetch import Workers
from tok.loader.remote.needs import bytes_of_lane, lanes_on_this_machine, loaded_files, stored_bytes
from tok.loader.rows.mixture import Mixture, Window
from tok.loader.rows.packed import PackedFiles
from tok.loader.rows.rows import Picks
from tok.storage.fetch.cache import Cache, Demand, name_of
from tok.storage.folders.files import File
from tok.storage.remote.together import together
from tok.tokens.reader import FolderReader

FETCHED_AT_ONCE = 24  # two in three are small, and only wait for an answer
BUNDLES_IN_A_WINDOW = 8  # at the least, unless one step is larger
Place = tuple[int, int]  # a source, and one of its files


class Supply:
    def __init__(self, mixture: Mixture, files: PackedFiles, cache: Cache, share: Share) -> None:
        self._mixture, self._files, self._cache = mixture, files, cache
        self._remote = {source: packed for source, packed in enumerate(files.folders) if packed.is_remote}
        window_rows, lanes = mixture.shuffling.window_rows, share.lanes
        self.most_bundle_steps = max(1, window_rows * lanes // (BUNDLES_IN_A_WINDOW * share.step_rows))
        self._current: dict[tuple[int, int], Window] = {}  # by source and lane
        self._asked: set[Place] = set()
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
        # Then only one bundle's files are open at a time, so only one worker can make batches.
        self.is_tight = 2 * stored_bytes(files.folders) > cache.limit
        self._sizes = {
            source: np.array([sum(one.size for one in file.files) for file in packed.manifest.files])
            for source, packed in self._remote.items()
        }

    def start_afresh(self) -> None:
        """After a jump to another position."""
        self._current, self._asked, self._uses = {}, set(), None

    def close(self) -> None:
        self._files.close_remote_but(set())

    def provide(self, picks: Picks, entered: Sequence[Window], wanted: Callable[[], bool]) -> None:
        """Returns once the files of those rows are open."""
        for window in entered:
            self._enter(window)
        files = self._files
        needed = {file for file in files.files_of(picks) if files.places[file].folder in self._remote}
        let_go = functools.partial(files.close_remote_but, needed)
        if self.is_tight:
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
        places = [files.places[file] for file in closed]
        fetches = self._fetches(places)
        if all(map(self._is_cached, places)):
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

    def fetch_ahead(self, fetchers: Workers) -> None:
        """Only a hint: any error here is met again by the worker that needs the file."""
        soon = [
            (uses[file], source, file)
            for source, uses in self._next_uses().items()
            for file in np.flatnonzero(uses < 1).tolist()
        ]
        places = [(source, file) for _, source, file in sorted(soon)]
        demand = Demand(lambda: not fetchers.closed, self._next_use, is_urgent=False)
        new, self._asked = [place for place in places if place not in self._asked], set(places)
        closed = (place for place in new if not self._files.is_open(self._files.number_of(*place)))
        for fetch in self._fetches(itertools.filterfalse(self._is_cached, closed)).values():
            fetchers.submit(_without_holding, fetch, demand)

    def _is_cached(self, place: Place) -> bool:
        source, number = place
        return all(
            map(self._cache.touch, loaded_files(self._remote[source], number, self._files.with_origins))
        )

    def _fetches(self, places: Iterable[Place]) -> dict[File, Callable[[Demand], Array | None]]:
        return {
            file: functools.partial(self._remote[source].fetch, file)
            for source, number in places
            for file in loaded_files(self._remote[source], number, self._files.with_origins)
        }

    def _enter(self, window: Window) -> None:
        """With a new lap, a rank may be in other lanes than before."""
        if window.source in self._remote and window > self._current.get((window.source, window.lane), (-1,)):
            others = {
                key: other
                for key, other in self._current.items()
                if key[0] != window.source or other.lap >= window.lap
            }
            self._current, self._uses = others | {(window.source, window.lane): window}, None

    def _next_uses(self) -> dict[int, Array]:
        """For each file of each source, the bytes that come before it in its lane, as a share of the read-ahead."""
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
        """A lane's files from that window to the end of the next lap, and how many of them may be fetched ahead.

        The next lap is begun only from this one's last window. It is not begun from the first lap of a single
        source, with which most runs end; if the run does go on, the workers ask for those files a few steps ahead.
        """
        mixture, window_rows = self._mixture, self._mixture.shuffling.window_rows
        following = mixture.start_of_next_lap(window)
        now, then = (mixture.lane(one.source, one.lane).pieces(one.lap) for one in (window, following))
        first = _group_of(now.sizes, window.number * window_rows)
        within_reach = len(now.files) - first
        is_likely_last = window.lap == 0 and len(mixture.sources) == 1
        if mixture.window_after(window) == following and not is_likely_last:
            within_reach += _group_of(then.sizes, window_rows - 1) + FILES_AT_A_TIME
        return np.concatenate([now.files[first:], then.files]), within_reach

    @functools.cached_property
    def _place_of(self) -> dict[str, Place]:
        return {
            name_of(one): (source, number)
            for source, packed in self._remote.items()
            for number, file in enumerate(packed.manifest.files)
            for one in file.files
        }

    def _next_use(self, name: str) -> float | None:
        if (place := self._place_of.get(name)) is None:
            return None
        use = float(self._next_uses()[place[0]][place[1]])
        return None if use == np.inf else use


def _group_of(sizes: Int64s, row: int) -> int:
    """The first of the files that are read together with the one that has that row."""
    file = int(offsets_of(sizes)[1:].searchsorted(row, "right"))
    return file - file % FILES_AT_A_TIME


def _without_holding(fetch: Callable[[Demand], Array | None], demand: Demand) -> None:
    fetch(demand)


def fetch_everything(readers: Sequence[FolderReader], fetchers: Workers) -> None:
    """For a task that reads at random."""
    demand = Demand(lambda: not fetchers.closed, is_urgent=False)
    for reader in readers:
        for file in reader.manifest.all_files() if reader.is_remote else ():
            if file.header_bytes and file.role != "lines":
                fetchers.submit(_without_holding, functools.partial(reader.fetch, file), demand)
