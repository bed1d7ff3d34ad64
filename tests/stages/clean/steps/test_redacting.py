"""--redact replaces addresses, and leaves alone what only looks like one."""

import ipaddress
import json
import pickle
import random

import pytest

from helpers.lots import FakeLot
from tok import UsageError
from tok.base.progress import Reporter
from tok.stages.clean.options import CleanOptions
from tok.stages.clean.steps.redacting import build

EMAIL, IPV4, IPV6 = "email@example.com", "192.0.2.1", "2001:db8::1"


def step_of(kinds):
    return build(CleanOptions("corpus", redact=kinds), Reporter())


BOTH = step_of("email,ip")
ADDRESSES = {
    EMAIL: [
        "bob@x.org",
        "Bob.Smith+news@mail.Some-Firm.co.uk",
        "sean.o'brien@x.ie",
        "12345@163.com",
        "josé.müller@bücher.de",
        "иван@почта.рф",
        "संपर्क@डाक.भारत",
        "a_b@xn--80a1acny.xn--p1ai",
        "bob@example.com",
    ],
    IPV4: ["8.8.8.8", "1.2.3.4", "93.184.216.34", "172.32.0.1", "223.255.255.255"],
    IPV6: ["2606:4700::1111", "2A02:6B8:0:1:0:0:0:FE", "2001:470::", "2001:470::8.8.8.8"],
}
PLACES = [
    "{}",
    "Write to {}.",
    "It was {}...\nor not",
    "{}: refused",
    "({}), [{}], <{}>, '{}', b'{}', _{}_, **{}**",
    "key={}&other={};{},{}",
    "请联系{}获取，{}로, ที่{}ครับ、{}です",
    r"a\n{}\t{}\r\n\u003c{}\u003e \x22{}\x22 to%20{}%2C",
]


@pytest.mark.parametrize("stand_in", ADDRESSES)
def test_an_address_is_replaced_wherever_it_stands(stand_in):
    for address in ADDRESSES[stand_in]:
        for place in PLACES:
            assert BOTH.redacted(place.replace("{}", address)) == place.replace("{}", stand_in)


def test_what_surrounds_an_address_stays():
    cases = {
        "mailto:bob@x.org?subject=Hi": f"mailto:{EMAIL}?subject=Hi",
        "mailto://bob@x.org": f"mailto://{EMAIL}",
        "https://x.org/leave/bob@x.org/now": f"https://x.org/leave/{EMAIL}/now",
        "wait...bob@x.org--or not": f"wait...{EMAIL}--or not",
        "@bob.smith@x.social": f"@{EMAIL}",
        "http://8.8.8.8:8080/a 93.184.216.0/24": f"http://{IPV4}:8080/a {IPV4}/24",
        "8.8.8.8-8.8.8.9": f"{IPV4}-{IPV4}",
        "ssh root@8.8.8.8": f"ssh root@{IPV4}",
        "curl -v 8.8.8.8": f"curl -v {IPV4}",
        "ip.addr == 8.8.8.8": f"ip.addr == {IPV4}",
        "host-93.184.216.34.x.net": f"host-{IPV4}.x.net",
        "93.184.216.34 GET /": f"{IPV4} GET /",
        "version 1.2.3.4 runs on 8.8.8.8": f"version 1.2.3.4 runs on {IPV4}",
        "http://[2606:4700::1]:443/ 2606:4700::/32": f"http://[{IPV6}]:443/ {IPV6}/32",
        "IPv6:2606:4700::1 2606:1:2:3:4:5:6:7:443": f"IPv6:{IPV6} {IPV6}:443",
        "::ffff:93.184.216.34": f"::ffff:{IPV4}",
    }
    assert {text: BOTH.redacted(text) for text in cases} == cases


def test_what_only_looks_like_an_address_stays():
    texts = [
        *("version 1.2.3.4", "v1.2.3.4", "v. 93.184.216.34", '"version": "1.2.3.4"', "__version__ = '1.2.3.4'"),
        *("Версия 1.2.3.4", "版本1.2.3.4", "versions 1.2.3.4, 1.2.3.5 and 1.2.3.6", "with Oracle 11.2.0.4"),
        *("1.2.3.4.5", "1.3.6.1.4.1.9", "pkg-1.2.3.4", "pkg==1.2.3.4", "pkg (>= 1.2.3.4)", "pkg@1.2.3.4"),
        *("lib.so.1.2.3.4", "1.2.3.4rc1", "1.2.3.4-beta", "1.2.3.4-1", "Chrome/120.0.0.0", "Edg/100.0.185.39"),
        *("Section 4.2.1.1", "see 4.2.1.1", "RFC 5280, 4.2.1.1", "a\n6.2.3.1. Title", "## 6.2.3.1 Title", "36.4.4.1. Title"),
        *("256.1.1.1", "1.1.1.256", "1234.1.1.1", "01.02.03.04", "10.0.0.1", "127.0.0.1", "255.255.255.0"),
        *("::1", "fe80::1", "fd00:2606:4700::1", "ff02::2", "2001:0DB8:1::2", "00:17:42:8a:b4:05"),
        *("12:30:45", "2024:01:02:03:04:05:06:07", "std::vector", "a[1::2]", "a[2400::2]", "dead::beef"),
        *("logo@2x.png", "logo@2x.heic", "pkg@1.2.3", "pkg@1.2.3-rc.one", "@scope/pkg@latest", "getty@tty1.service"),
        *("@app.route", "+@pytest.mark.slow", r"\n@app.route", "x@self.weight", "a@b.T", "root@localhost"),
        *("git@github.com:a/b.git", "https://user:word@x.org/", "https://x.org/@bob.smith", "me @ x.org"),
    ]  # fmt: skip
    assert [text for text in texts if BOTH.redacted(text) != text] == []


def test_an_address_is_public_if_the_standard_library_says_so():
    rng = random.Random(0)
    for _ in range(2000):
        first = rng.choice([0, 10, 100, 127, 169, 172, 192, 198, 203, 224, rng.randrange(256)])
        second = rng.choice([16, 18, 19, 31, 51, 64, 127, 168, 254, rng.randrange(1, 256)])
        address = ipaddress.IPv4Address(bytes([first, second, rng.choice([100, 113, 7]), rng.randrange(256)]))
        is_public = address.is_global and not address.is_multicast
        assert BOTH.redacted(f"at {address}") == f"at {IPV4 if is_public else address}"

        groups = [0x2A02, 0x6B8, *(rng.choice([0, 0, rng.randrange(1 << 16)]) for _ in range(6))]
        address = ipaddress.IPv6Address(":".join(f"{group:x}" for group in groups))
        assert BOTH.redacted(f"{address} {address.exploded}.") == f"{IPV6} {IPV6}."


def test_lines_and_json_stay_whole_and_a_second_pass_changes_nothing():
    rng = random.Random(1)
    addresses = [address for some in ADDRESSES.values() for address in some[:4]] + ["josé@x.org"]
    between = [
        " ",
        "\n",
        "\n\n",
        "\r\n",
        "\t",
        "\b",
        ", ",
        ". ",
        '"',
        "<",
        "中",
        " version ",
        " @",
        "/",
        " and ",
    ]
    for _ in range(1000):
        text = "".join(rng.choice(addresses) + rng.choice(between) for _ in range(4))
        once = BOTH.redacted(text)
        assert BOTH.redacted(once) == once
        assert list(map(bool, once.splitlines())) == list(map(bool, text.splitlines()))
        unescaped = json.loads(BOTH.redacted(json.dumps(text)))
        assert unescaped.count(EMAIL) == once.count(EMAIL)


@pytest.mark.parametrize("unit", ["a", "a.", "@a", "@a.a", "a-", "1.", "2a02:", "\\", "é", "%20"])
def test_a_long_run_is_read_once(unit):
    """A search that began anew at each character would take minutes."""
    run = unit * 50_000
    assert BOTH.redacted(f"{run}!@x.org @{run}! bob@x.org").endswith(f"! {EMAIL}")


def test_the_effect_counts_each_cause_and_its_bytes():
    texts = ["nothing", "josé@x.org", "bob@x.org at 93.184.216.34", f"{EMAIL} {IPV4} {IPV6}"]
    effect = pickle.loads(pickle.dumps(BOTH)).run(FakeLot(texts))
    assert effect.texts.strings() == ["nothing", EMAIL, f"{EMAIL} at {IPV4}", texts[3]]
    counted = {cause: (edit.places.tolist(), edit.bytes_cut) for cause, edit in effect.edited.items()}
    assert counted == {"email": ([1, 2], -6 - 8), "ip": ([2], 4)}
    again = BOTH.run(FakeLot(effect.texts.strings()))
    assert (again.edited, again.texts) == ({}, None)


def test_only_the_kinds_that_were_named_are_redacted():
    assert step_of("ip").redacted("bob@x.org 8.8.8.8") == f"bob@x.org {IPV4}"
    assert step_of("email").redacted("bob@x.org 8.8.8.8") == f"{EMAIL} 8.8.8.8"
    for kinds in ("IP, emails", ["ip", "email", "ip"]):
        assert step_of(kinds).recipe() == {"redact": ["email", "ip"]}
    for kinds in ("email,phone", ","):
        with pytest.raises(UsageError, match="Give email, ip or email,ip"):
            step_of(kinds)
