"""The services that differ from fsspec's common ground: the web, the model hub, S3, GCS and Azure.

Each class says how its service signs in, lists, writes on a condition and reports an error. A new service is a class
here and a line in `SERVICES`.
"""

import errno
import os
import tempfile
import threading
from asyncio import sleep
from collections.abc import Callable, Mapping
from typing import Any

from tok.storage.places import Url
from tok.storage.remote.service import HttpAnswer, Info, Service

S3_CONNECTIONS = 128


class Web(Service):
    """A web server, which can only be asked for a file by its name."""

    is_writable = False
    is_in_extra = True
    has_listings = False
    refuses_what_is_missing = True  # as a bucket behind a web server does

    def options(self, fsspec: Any) -> dict[str, Any]:
        client = {"trust_env": True, "requote_redirect_url": False, "raise_for_status": _pause_after_head}
        headers = {"Accept-Encoding": "identity"}  # ranges are of the stored bytes
        return {"headers": headers, "encoded": True, "client_kwargs": client}


async def _pause_after_head(response: Any) -> None:
    """Wait as a busy server asks. fsspec follows a HEAD that failed with a GET at once, before `ask` can see it."""
    if response.method == "HEAD" and response.status in (429, 503):
        await sleep(HttpAnswer(response.status, response.headers).pause_seconds())


class Hub(Service):
    """The Hugging Face hub. Its back end lists a folder before it reads a file, and listings count against a quota."""

    is_writable = False
    is_in_extra = True
    read_keywords: Mapping[str, Any] = {"cache_type": "none"}  # or it fetches 5 MB more
    access_advice = (
        "Check the URL. For a private or gated repository, accept any terms on its page, "
        "and log in with `hf auth login` or set HF_TOKEN."
    )

    def __init__(self) -> None:
        self._renew_lock()
        os.register_at_fork(after_in_child=self._renew_lock)

    def _renew_lock(self) -> None:
        self._listing = threading.Lock()

    def prepare(self, system: Any, url: str) -> None:
        """Have one thread list the folder, so that all the others find it in the back end's cache."""
        with self._listing:
            system.info(url)

    def listed_as(self, system: Any, url: Url) -> str:
        return str(system.resolve_path(str(url)).unresolve())


class S3(Service):
    """Amazon's S3, and the servers that imitate it."""

    is_in_extra = True
    access_advice = (
        f"{Service.access_advice} To read a public bucket without any, set FSSPEC_S3_ANON=true; "
        "for a requester-pays bucket, set FSSPEC_S3_REQUESTER_PAYS=true."
    )

    def options(self, fsspec: Any) -> dict[str, Any]:
        of_user = fsspec.config.conf.get("s3", {}).get("config_kwargs", {})
        return {"config_kwargs": {"max_pool_connections": S3_CONNECTIONS} | of_user}

    def in_parts_of(self, size: int) -> dict[str, Any]:
        return {"chunksize": size}

    def unless_changed(self, found: Info | None) -> list[dict[str, Any]]:
        """Return two spellings, since Ceph and DigitalOcean refuse an ETag in the quotes that the standard asks for."""
        if not found:
            return [{"mode": "create"}]
        return [{"IfMatch": found["ETag"]}, {"IfMatch": found["ETag"].strip('"')}]

    def is_failed_condition(self, error: Exception) -> bool:
        return self._metadata_of(error.__cause__).get("HTTPStatusCode") == 412

    def lacks_conditions(self, error: Exception) -> bool:
        return isinstance(error, OSError) and error.errno == errno.ENOSYS

    def _metadata_of(self, error: object) -> Mapping[str, Any]:
        """Return what an error of botocore says of the answer, and nothing for any other error."""
        response = getattr(error, "response", None)
        return response.get("ResponseMetadata", {}) if isinstance(response, dict) else {}

    def _answer_in(self, error: Any) -> HttpAnswer | None:
        """Leave the status out: some of S3's 400s pass, so the class that s3fs gives the error decides."""
        if metadata := self._metadata_of(error):
            return HttpAnswer(None, metadata.get("HTTPHeaders", {}))
        return super()._answer_in(error)

    def abort_uploads(self, system: Any, folder: Url, is_ours: Callable[[str], bool]) -> None:
        """List and abort them. S3 Express takes only a prefix that ends in a slash, and has no marker for an upload's id."""
        bucket, prefix = folder.parts[0], "/".join([*folder.parts[1:], ""])
        after: dict[str, str] = {}
        while True:
            page = system.call_s3("list_multipart_uploads", Bucket=bucket, Prefix=prefix, **after)
            for upload in page.get("Uploads", ()):
                if is_ours(upload["Key"].removeprefix(prefix)):
                    key, upload_id = upload["Key"], upload["UploadId"]
                    system.call_s3("abort_multipart_upload", Bucket=bucket, Key=key, UploadId=upload_id)
            if not page.get("IsTruncated"):
                return
            after = {"KeyMarker": page["NextKeyMarker"]}
            if page.get("NextUploadIdMarker"):
                after["UploadIdMarker"] = page["NextUploadIdMarker"]


class Gcs(Service):
    """Google Cloud Storage. An unfinished upload takes no room there, and expires."""

    is_in_extra = True
    access_advice = (
        f"{Service.access_advice} To read a public bucket without any, set FSSPEC_GS_TOKEN=anon; "
        "for a requester-pays bucket, set FSSPEC_GS_REQUESTER_PAYS to the project that pays."
    )

    def in_parts_of(self, size: int) -> dict[str, Any]:
        return {"chunksize": size}

    def unless_changed(self, found: Info | None) -> list[dict[str, Any]]:
        return [{"if_generation_match": int(found["generation"]) if found else 0}]

    def _answer_in(self, error: Any) -> HttpAnswer | None:
        if answer := super()._answer_in(error):
            return answer
        is_of_google = type(error).__module__.startswith(("gcsfs", "google."))
        if is_of_google and isinstance(getattr(error, "code", None), int):
            return HttpAnswer(int(error.code))
        if type(error) is OSError and str(error).startswith("Forbidden"):
            return HttpAnswer(403)
        return None


class Azure(Service):
    """Azure Blob Storage. Its client chooses the size of an upload's parts, and unfinished uploads expire."""

    access_advice = (
        f"{Service.access_advice} To read a public container without any, set AZURE_STORAGE_ANON=true."
    )

    def unless_changed(self, found: Info | None) -> list[dict[str, Any]]:
        from azure.core import MatchConditions

        if not found:
            return [{"mode": "create"}]
        return [{"etag": found["etag"], "match_condition": MatchConditions.IfNotModified}]

    def copy(self, system: Any, source: str, target: str) -> None:
        """Go by way of a local file, since the back end's own copy may return before the service has made it."""
        with tempfile.NamedTemporaryFile() as local:
            system.get_file(source, local.name)
            system.put_file(local.name, target)


SERVICES = {"s3": S3(), "gs": Gcs(), "abfs": Azure(), "http": Web(), "https": Web(), "hf": Hub()}
ANY_OTHER = Service()


def service_of(url: Url) -> Service:
    return SERVICES.get(url.usual_scheme, ANY_OTHER)
