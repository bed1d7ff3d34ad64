"""Keys as S3 allows them, and the rules of other servers and buckets, laid over a real one."""

import os
from urllib.parse import parse_qsl, urlsplit

import pytest

import tok
from helpers.support import jsonl, read, run, stories

pytestmark = pytest.mark.scale


def test_a_key_is_read_whole(s3, url, vocab):
    names = ["code/c#/data.jsonl", "code/c++/data.jsonl", "code/f#/data.jsonl", "code/what?/a b%20[1].jsonl"]
    s3.pipe({f"{url}/{name}": jsonl([name]).encode() for name in names})
    assert read(f"{url}/code") == read(f"{url}/code/*/*.jsonl") == names
    assert [read(f"{url}/{name}")[0] for name in names] == names
    tok.shard(f"{url}/code", vocab, out=f"{url}/c#/shards")
    assert [f"code/{tok.open(f'{url}/c#/shards').locate(n)[0]}" for n in range(4)] == names
    assert s3.exists(f"{url}/c#/shards/manifest.json")


def test_ceph_takes_a_condition_only_without_quotes(s3, proxy, url, vocab):
    conditions = []

    def as_ceph(method, path, headers):
        if method == "PUT" and (tag := headers.get("If-Match")):
            conditions.append(tag.startswith('"'))
            return (412, "PreconditionFailed") if tag.startswith('"') else None
        return None

    proxy.rule = as_ceph
    for count in (5, 9):
        tok.shard(stories(count), vocab, out=url, force=True)
    assert (len(tok.open(url)), conditions) == (9, [True, False])


def test_s3_express_lists_uploads_only_under_a_folder(s3, proxy, url, vocab):
    def as_express(method, path, headers):
        query = dict(parse_qsl(urlsplit(path).query, keep_blank_values=True))
        is_listing = method == "GET" and "uploads" in query
        return (400, "InvalidRequest") if is_listing and not query["prefix"].endswith("/") else None

    proxy.rule = as_express
    tok.shard(stories(5), vocab, out=url)
    key = f"{url.removeprefix('s3://bucket/')}/{'0' * 16}.tokens.npy"
    s3.call_s3("create_multipart_upload", Bucket="bucket", Key=key)
    tok.shard(stories(9), vocab, out=url, force=True)
    assert not s3.call_s3("list_multipart_uploads", Bucket="bucket", Prefix=key).get("Uploads")


def test_the_advice_for_a_requester_pays_bucket_works(s3, proxy, url):
    s3.pipe(f"{url}/a.txt", b"paid for\n")
    proxy.rule = lambda method, path, headers: (
        None if headers.get("x-amz-request-payer") == "requester" else (403, "AccessDenied")
    )
    assert "FSSPEC_S3_REQUESTER_PAYS=true" in run("cat", url, status=1).stderr
    paying = os.environ | {"FSSPEC_S3_REQUESTER_PAYS": "true"}
    assert "paid for" in run("cat", url, env=paying).stdout


def test_the_advice_for_a_public_bucket_sends_no_signature(s3, proxy, url):
    signed = []
    proxy.rule = lambda method, path, headers: signed.append("Authorization" in headers)
    nobody = {name: value for name, value in os.environ.items() if "ACCESS_KEY" not in name}
    nobody |= dict.fromkeys(("AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE"), os.devnull)
    assert "FSSPEC_S3_ANON=true" in run("cat", f"{url}/a.txt", env=nobody, status=1).stderr and not signed
    run("cat", f"{url}/a.txt", env=nobody | {"FSSPEC_S3_ANON": "true"}, status=1)  # this bucket is private
    assert signed and not any(signed)


def test_an_input_in_the_store_is_not_replaced(s3, url):
    tok.clean(stories(9), out=f"{url}/clean")
    before = s3.find(url)
    for corpus in (f"{url}/clean", f"{url}/clean/*.jsonl", url.replace("s3://", "s3a://")):
        with pytest.raises(tok.UsageError, match="lies in the"):
            tok.clean(corpus, out=f"{url}//clean/", min_chars=99, force=True)
    assert s3.find(url) == before
