"""What stores do each in their own way: signing in, listing, conditional writes, and unfinished uploads."""

import os
import tempfile
import threading
from collections.abc import Callable, Mapping
from typing import Any

from tok.storage.places import Url

Info = Mapping[str, Any]  # of an object, as fsspec gives it
Keywords = dict[str, Any]


class Service:
    """Any store that fsspec knows. Without conditional writes, a commit is a look followed by a write."""

    is_writable = True
    is_in_extra = False  # whether the `remote` extra brings its back end
    access_advice = "Check the URL and your credentials, which are found as the store's own tools find them."

    def prepare(self, system: Any, url: str) -> None:
        """Do whatever must come before a request for one object."""

    def listed_as(self, system: Any, url: Url) -> str:
        """Return the name that a listing gives to that folder, which may be longer or shorter than its URL."""
        return str(system._strip_protocol(str(url))).strip("/")

    def in_parts_of(self, size: int) -> Keywords:
        """Return the keywords that set the size of an upload's parts."""
        return {}

    def unless_changed(self, found: Info | None) -> list[Keywords]:
        """Return the keywords with which a write fails if the object is no longer what was found.

        Where servers disagree on how to spell that, there are several, to be tried in order.
        """
        return [{}]

    def copy(self, system: Any, source: str, target: str) -> None:
        system.cp_file(source, target)

    def abort_uploads(self, system: Any, folder: Url, is_ours: Callable[[str], bool]) -> None:
        """Abort unfinished uploads into the folder. `is_ours` is given each one's path from there."""


class Web(Service):
    is_writable, is_in_extra = False, True


class Hub(Service):
    """Its back end lists a file's folder before it reads the file, and each listing counts against a quota."""

    is_writable, is_in_extra = False, True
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
    is_in_extra = True
    access_advice = (
        f"{Service.access_advice} To read a public bucket without any, set FSSPEC_S3_ANON=true; "
        "for a requester-pays bucket, set FSSPEC_S3_REQUESTER_PAYS=true."
    )

    def in_parts_of(self, size: int) -> Keywords:
        return {"chunksize": size}

    def unless_changed(self, found: Info | None) -> list[Keywords]:
        """Ceph and DigitalOcean refuse an ETag in the quotes that the standard asks for."""
        if not found:
            return [{"mode": "create"}]
        return [{"IfMatch": found["ETag"]}, {"IfMatch": found["ETag"].strip('"')}]

    def abort_uploads(self, system: Any, folder: Url, is_ours: Callable[[str], bool]) -> None:
        """S3 Express takes only a prefix that ends in a slash, and has no marker for an upload's id."""
        bucket, prefix = folder.parts[0], "/".join([*folder.parts[1:], ""])
        after: dict[str, str] = {}
        while True:
            page = system.call_s3("list_multipart_uploads", Bucket=bucket, Prefix=prefix, **after)
            for upload in page.get("Uploads", ()):
                if is_ours(upload["Key"].removeprefix(prefix)):
                    system.call_s3(
                        "abort_multipart_upload",
                        Bucket=bucket,
                        Key=upload["Key"],
                        UploadId=upload["UploadId"],
                    )
            if not page.get("IsTruncated"):
                return
            after = {"KeyMarker": page["NextKeyMarker"]}
            if page.get("NextUploadIdMarker"):
                after["UploadIdMarker"] = page["NextUploadIdMarker"]


class Gcs(Service):
    """An unfinished upload takes no room there, and expires."""

    is_in_extra = True
    access_advice = (
        f"{Service.access_advice} To read a public bucket without any, set FSSPEC_GS_TOKEN=anon; "
        "for a requester-pays bucket, set FSSPEC_GS_REQUESTER_PAYS to the project that pays."
    )

    def in_parts_of(self, size: int) -> Keywords:
        return {"chunksize": size}

    def unless_changed(self, found: Info | None) -> list[Keywords]:
        return [{"if_generation_match": int(found["generation"]) if found else 0}]


class Azure(Service):
    """Its client chooses the size of an upload's parts, and blocks that were never committed expire."""

    access_advice = (
        f"{Service.access_advice} To read a public container without any, set AZURE_STORAGE_ANON=true."
    )

    def unless_changed(self, found: Info | None) -> list[Keywords]:
        from azure.core import MatchConditions

        if not found:
            return [{"mode": "create"}]
        return [{"etag": found["etag"], "match_condition": MatchConditions.IfNotModified}]

    def copy(self, system: Any, source: str, target: str) -> None:
        """Go by way of a local file, since the back end's own copy may return before the service has made it."""
        with tempfile.NamedTemporaryFile() as local:
            system.get_file(source, local.name)
            system.put_file(local.name, target)


SERVICES: dict[str, Service] = {
    **dict.fromkeys(("s3", "s3a"), S3()),
    **dict.fromkeys(("gs", "gcs"), Gcs()),
    **dict.fromkeys(("abfs", "abfss", "az"), Azure()),
    **dict.fromkeys(("http", "https"), Web()),
    "hf": Hub(),
}


def service_of(scheme: str) -> Service:
    return SERVICES.get(scheme, Service())


def version_of(info: Info) -> str:
    """It changes whenever the object does; empty if the store gives none."""
    keys = ("ETag", "etag", "generation", "blob_id", "Last-Modified", "LastModified", "mtime")
    return str(next((info[key] for key in keys if info.get(key)), "")).strip('"')
