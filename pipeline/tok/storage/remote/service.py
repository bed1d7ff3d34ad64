"""What tok asks of a service, such as S3 or a web server, and the answers that hold for any that fsspec knows.

The code that sends requests has no case for any one service: it asks the service's class how to sign in, list and
write on a condition, and what an error means. `services.py` has the classes of those that differ.
"""

import email.utils
import re
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from tok.base.errors import TokError
from tok.storage.places import Url

Info = Mapping[str, Any]  # of an object, as fsspec gives it

LONGEST_PAUSE_SECONDS = 120
MISUSE = TypeError | AttributeError | NotImplementedError  # the back end does not do what tok has asked of it


class HttpAnswer(NamedTuple):
    """A server's HTTP answer to a request that failed, as far as it is known."""

    status: int | None = None
    headers: Mapping[str, str] = {}

    def pause_seconds(self) -> float:
        """Return how long its Retry-After header asks to wait, which it may give as a number or as a date."""
        value = str(self.headers.get("Retry-After") or self.headers.get("retry-after") or "0").strip()
        if value.isdecimal():
            return min(int(value), LONGEST_PAUSE_SECONDS)
        try:
            seconds = email.utils.parsedate_to_datetime(value).timestamp() - time.time()
        except ValueError:
            return 0
        return max(0, min(seconds, LONGEST_PAUSE_SECONDS))


class Service:
    """Any store that fsspec knows. Without conditional writes, a commit is a look followed by a write."""

    is_writable = True
    is_in_extra = False  # whether the `remote` extra brings its back end
    has_listings = True  # whether a folder can be asked what it holds
    refuses_what_is_missing = False  # whether a refusal may only mean that there is no such object
    read_keywords: Mapping[str, Any] = {}  # for each read of a range
    access_advice = "Check the URL and your credentials, which are found as the store's own tools find them."

    def options(self, fsspec: Any) -> dict[str, Any]:
        """Return the keywords with which its back end is made."""
        return {}

    def prepare(self, system: Any, url: str) -> None:
        """Do whatever must come before a request for one object."""

    def listed_as(self, system: Any, url: Url) -> str:
        """Return the name that a listing gives to that folder, which may be longer or shorter than its URL."""
        return str(system._strip_protocol(str(url))).strip("/")

    def in_parts_of(self, size: int) -> dict[str, Any]:
        """Return the keywords that set the size of an upload's parts."""
        return {}

    def unless_changed(self, found: Info | None) -> list[dict[str, Any]]:
        """Return the keywords with which a write fails if the object is no longer what was found.

        Where servers disagree on how to spell that, there are several, to be tried in order.
        """
        return [{}]

    def is_failed_condition(self, error: Exception) -> bool:
        """Tell whether a write was refused for its condition, so that another spelling of it may be tried."""
        return False

    def lacks_conditions(self, error: Exception) -> bool:
        """Tell whether a write was refused because this server takes no conditions at all."""
        return False

    def copy(self, system: Any, source: str, target: str) -> None:
        system.cp_file(source, target)

    def abort_uploads(self, system: Any, folder: Url, is_ours: Callable[[str], bool]) -> None:
        """Abort unfinished uploads into the folder. `is_ours` is given each one's path from there."""

    def answer_behind(self, error: BaseException) -> HttpAnswer:
        """Return the answer that an error or its cause carries, or an empty one."""
        return self._answer_in(error) or self._answer_in(error.__cause__) or HttpAnswer()

    def _answer_in(self, error: Any) -> HttpAnswer | None:
        """Read the errors of the HTTP clients that many back ends share."""
        response = getattr(error, "response", None)
        if response is not None and hasattr(response, "status_code"):  # requests, httpx and their like
            return HttpAnswer(response.status_code, response.headers)
        if isinstance(getattr(error, "status", None), int):  # aiohttp
            return HttpAnswer(error.status, getattr(error, "headers", None) or {})
        return None

    def is_final(self, error: BaseException) -> bool:
        """Tell whether asking again cannot help."""
        if status := self.answer_behind(error).status:
            return 400 <= status < 500 and status not in (408, 429)
        # The cause decides this, since a back end may report any failure as a missing file.
        cause = error.__cause__ or error
        if isinstance(cause, ConnectionError | TimeoutError) or type(cause).__module__.startswith("aiohttp"):
            return False
        final = FileNotFoundError | PermissionError | ValueError | TokError | MISUSE
        return isinstance(error, final) or bool(re.search("Credential|Authentication", type(error).__name__))


def version_of(info: Info) -> str:
    """Return a text that changes whenever the object does, or an empty one if the store gives none."""
    keys = ("ETag", "etag", "generation", "blob_id", "Last-Modified", "LastModified", "mtime")
    return str(next((info[key] for key in keys if info.get(key)), "")).strip('"')
