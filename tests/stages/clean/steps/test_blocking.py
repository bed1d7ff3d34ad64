"""--block-urls reads lists as people have them, and drops what comes from their domains."""

import gzip
import pickle
import random
from urllib.parse import urlsplit

import pytest

from helpers.lots import FakeLot
from tok import TokError
from tok.base.progress import Reporter
from tok.stages.clean.options import CleanOptions
from tok.stages.clean.steps.addresses import lists
from tok.stages.clean.steps.blocking import build


@pytest.fixture
def step_of(tmp_path):
    def step_of(*contents, reporter=None):
        paths = [tmp_path / f"list{number}" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        given = paths[0] if len(paths) == 1 else paths
        return build(CleanOptions("corpus", block_urls=given), reporter or Reporter())

    return step_of


def blocked(step, urls):
    """Return the entry that blocks each URL that goes."""
    effect = step.run(FakeLot([{"text": "", "url": url} for url in urls]))
    assert not effect.faults
    places, entries = effect.dropped.get("blocked", ([], []))
    return {urls[place]: entry for place, entry in zip(places, entries, strict=True)}


CLEAN = "a.com\nxn--bcher-kva.de\n"
SAME_AS_CLEAN = [
    "\ufeffA.COM.\r\n\r\n  Bücher.DE  \r\n",
    "a.com\rbu\u0308cher。de\r\ufeffa.com",
    "# Title\n; more\na.com # why\n'bücher.de'\n",
    "127.0.0.1\tlocalhost\n::1 ip6-localhost\nfe80::1%lo0 localhost\n0.0.0.0 0.0.0.0\n0.0.0.0  a.com bücher.de\n",
    "0.0.0.0 a.com\n127.0.0.1 xn--bcher-kva.de\n",
    "[Adblock Plus 2.0]\n! Title\n||a.com^\n||bücher.de^\n",
    "*.a.com\n.bücher.de\n",
    "https://user:word@a.com:8080/\nhttp://bücher.de\n",
    "Domain\na.com\nbücher.de\n",
    '# Made today\nrank,"Domain Name",why\n1,a.com,spam\n,,\n"2,5","bücher.de",no. #2\n',
    "why\turl\nspam\thttp://a.com/\n\tbücher.de\n",
    "rank;domain;why\n# one;two\n\n;a.com;spam\n;bücher.de;\n",
    gzip.compress(CLEAN.encode()),
    b"# caf\xe9\n" + CLEAN.encode(),
]


def test_lists_as_people_have_them_are_the_same_as_a_clean_one(step_of):
    contents = step_of(CLEAN).contents()
    assert [content for content in SAME_AS_CLEAN if step_of(content).contents() != contents] == []
    assert step_of("bücher.de", "a.com\nbücher.de").contents() == contents
    assert step_of("a.com\nbucher.de").contents() != contents


def test_a_domain_blocks_itself_and_its_subdomains_however_a_url_is_written(step_of):
    step = step_of("a.com\nx.a.com\nwww.b.org\nstraße.de\n*.zip\n93.184.216.34")
    going = dict.fromkeys(
        [
            *("http://a.com", "HTTPS://W.X.A.COM./p?q#f", "a.com", "a.com:80/p", "//a.com/", " <http://a.com/> "),
            *("ftp://u:p@w@a.com:21/", "http://a.com?u=b@c.org", "http://a.com\\@c.org", f"http://{'w.' * 9999}a.com"),
        ],
        "a.com",
    )  # fmt: skip
    going |= dict.fromkeys(["http://STRAßE.de/", "http://w.xn--strae-oqa.de"], "xn--strae-oqa.de")
    going |= {"www.b.org/": "www.b.org", "http://c.zip/": "zip", "http://93.184.216.34:80": "93.184.216.34"}
    staying = [
        "http://aa.com",
        "http://a.com.c.org",
        "http://c.org/a.com",
        "http://a.com@c.org",
        "http://b.org",
    ]
    staying += ["http://strasse.de", "http://[::1]:80/", "http://localhost/", "c.org/?u=http://a.com"]
    assert blocked(step, [*staying, *going]) == going


def test_an_entry_with_a_path_blocks_that_page_and_those_below_it(step_of):
    events = []
    step = step_of(
        "a.com/Bad/\nhttp://a.com/p/q?id=1\nb.com/?id=2\na.com/caf%C3%A9\nc.com\nzip",
        reporter=Reporter(events.append),
    )
    going = dict.fromkeys(["a.com/bad", "http://www.a.com/BAD/1/2/3/4?x", "a.com/bad/#top"], "a.com/bad")
    going |= {"a.com/p/q?id=1": "a.com/p/q?id=1", "b.com/?id=2": "b.com?id=2", "a.com/café": "a.com/café"}
    going |= {"c.com/\ud800/2/3?x": "c.com"}
    staying = ["a.com", "a.com/badge", "a.com/x/bad", "a.com/p/q", "a.com/p/q?id=12", "b.com/"]
    assert blocked(step, [*staying, *going]) == going
    assert (
        events[-1].text
        == "Blocking 2 domains, and 4 pages with all below. These top-level domains go whole: zip."
    )


@pytest.mark.parametrize(
    "line",
    [
        *("two words.com", "a.com b.com", "1,a.com", "a..com", "bob@a.com", "“a.com”", "ads*.a.com", "<html>", "."),
        *("a.com##.banner", "@@||a.com^", "||a.com^$third-party", "a.com/*/ads", "a.com/#/page", "0.0.0.0 a.com,b.com"),
        "93.184.216.0/24",
    ],
)  # fmt: skip
def test_a_bad_line_is_an_error_with_its_place(step_of, monkeypatch, line):
    monkeypatch.setattr(lists, "BLOCK_CHARACTERS", 40)
    with pytest.raises(TokError, match=r"list1:31: .* is not a domain or a URL"):
        step_of(CLEAN, "a.com\r\n\r\n# note\r\n" * 10 + f"{line}\r\nb.com\r\n")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "list1 lists no domain"),
        ("some\nbanned\nwords\n", "list1 lists no domain"),
        ("# none\n\ndomain\n", "list1 lists no domain"),
        (CLEAN.encode("utf-16"), "list1:1: this line of --block-urls is not text in UTF-8"),
        ("a.com\nbücher.de".encode("latin-1"), "list1:2: this line of --block-urls is not text in UTF-8"),
        pytest.param("domain\n" + "a," * 100_000, "list1:2: ", id="a long line"),
        (gzip.compress(CLEAN.encode())[:-9], "list1 is cut short"),
    ],
)
def test_a_list_that_cannot_be_read_is_an_error(step_of, content, cause):
    with pytest.raises(TokError, match=cause):
        step_of(CLEAN, content)


def test_a_record_has_its_url_in_one_of_three_fields_or_is_a_bad_one(step_of):
    fields = [{"metadata.url": "a.com"}, {"meta.url": "a.com"}, {"url": "c.org", "meta.url": "a.com"}, {}]
    fields += [{"url": url} for url in ("", 7, "N/A", "/a.com", "file:///a.com", "urn:a.com")]
    effect = step_of(CLEAN).run(FakeLot([{"text": "", **some} for some in fields]))
    assert effect.dropped["blocked"].places.tolist() == [0, 1]
    assert [fault.record for fault in effect.faults] == list(range(3, 10))
    assert effect.faults[0].cause == "it has no url, which --block-urls needs"
    assert "--compose 'url={link}'" in effect.faults[0].advice


def test_a_long_list_blocks_what_a_plain_search_does(step_of, tmp_path):
    rng = random.Random(0)

    def host(labels):
        return ".".join(f"h{rng.randrange(40)}" for _ in range(labels))

    domains = [host(rng.choice([3] * 200 + [2])) for _ in range(30_000)]
    urls = [f"https://{host(rng.randint(1, 5))}/page" for _ in range(300)]
    events = []
    step = pickle.loads(pickle.dumps(step_of("\n".join(domains), reporter=Reporter(events.append))))
    endings = tuple(f".{domain}" for domain in domains)
    expected = [url for url in urls if f".{urlsplit(url).hostname}".endswith(endings)]
    assert 30 < len(expected) < 270
    assert list(blocked(step, urls)) == expected
    assert step.held_bytes == 8 * len(set(domains))
    assert (step.files, step.recipe()) == ((str(tmp_path / "list0"),), {"block_urls": ["list0"]})
    assert events[-2].done == events[-2].total == (tmp_path / "list0").stat().st_size
