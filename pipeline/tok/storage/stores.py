"""Which store holds a location. A new kind of store is a module beside this one, and a case here."""

import os
from pathlib import Path

from tok.storage.local import LocalStore
from tok.storage.places import Location, Url, as_place
from tok.storage.store import Store


def store_at(location: Location) -> Store:
    place = location if isinstance(location, Path | Url) else as_place(location)
    if isinstance(place, Url):
        from tok.storage.remote.objects import ObjectStore

        return ObjectStore(place)
    return LocalStore(os.path.expanduser(place))
