"""What stores do each in their own way: conditional writes, and uploads that were left unfinished."""

from collections.abc import Callable, Mapping
from typing import Any

from tok.storage.places import Url

Info = Mapping[str, Any]  # of an object, as fsspec gives it


class Service:
    """Any store that fsspec knows. Without conditional writes, a commit is a look followed by a write."""

    is_writable = True

    def unless_changed(self, found: Info | None) -> dict[str, Any]:
        """The keywords with which a write fails if the object is no longer what was found."""
        return {}

    def abort_uploads(self, system: Any, prefix: Url, is_ours: Callable[[str], bool]) -> None:
        """Those whose key begins so. `is_ours` is given the rest of the key."""


class ReadOnly(Service):
    is_writable = False


class S3(Service):
    def unless_changed(self, found: Info | None) -> dict[str, Any]:
        return {"IfMatch": found["ETag"]} if found else {"mode": "create"}

    def abort_uploads(self, system: Any, prefix: Url, is_ours: Callable[[str], bool]) -> None:
        bucket, key = prefix.parts[0], "/".join(prefix.parts[1:])
        after: dict[str, str] = {}
        while True:
            page = system.call_s3("list_multipart_uploads", Bucket=bucket, Prefix=key, **after)
            for upload in page.get("Uploads", ()):
                if is_ours(upload["Key"].removeprefix(key)):
                    system.call_s3(
                        "abort_multipart_upload",
                        Bucket=bucket,
                        Key=upload["Key"],
                        UploadId=upload["UploadId"],
                    )
            if not page.get("IsTruncated"):
                return
            after = {"KeyMarker": page["NextKeyMarker"], "UploadIdMarker": page["NextUploadIdMarker"]}


class Gcs(Service):
    """An unfinished upload takes no room there, and expires."""

    def unless_changed(self, found: Info | None) -> dict[str, Any]:
        return {"if_generation_match": int(found["generation"]) if found else 0}


SERVICES = {
    "s3": S3(),
    "s3a": S3(),
    "gs": Gcs(),
    "gcs": Gcs(),
    "hf": ReadOnly(),
    "http": ReadOnly(),
    "https": ReadOnly(),
}


def service_of(url: Url) -> Service:
    return SERVICES.get(url.scheme, Service())


def version_of(info: Info) -> str:
    """It changes whenever the object does; empty if the store gives none."""
    keys = ("ETag", "etag", "generation", "blob_id", "Last-Modified", "LastModified", "mtime")
    return str(next((info[key] for key in keys if info.get(key)), "")).strip('"')
