import random
import re

import pytest

from tok import _native
from twins.markup import depth_of

NAMES = re.findall(
    r"\S+",
    "a b I font p div DIV li ul ol dd dt h1 h2 table tr td th tbody caption select option optgroup form "
    "button span x-y svg path desc foreignObject template script title br body noscript rt rp ruby",
)
SHAPES = [
    "<%s>",
    "<%s>",
    "<%s>x",
    "</%s>",
    "</%s>",
    "<%s/>",
    "<%s a=1>",
    "<%s a = '>' b/>",
    '<%s a="',
    "<%s a=/>",
]
OTHER = ["<!--", "-->", "--!>", "<!-->", "<!x", "<?", "</", "<", ">", '"', "é", "=", " "]
ENDLESS = 1 << 60


def check_fuzzed(data):
    page = data.decode(errors="ignore")
    assert _native.weigh_page(page, ENDLESS, ENDLESS)[0] == depth_of(page)


def test_the_depth_is_that_of_the_twin():
    draw = random.Random(1)
    for _ in range(1500):
        names = draw.sample(NAMES, 6)
        tags = [
            draw.choice(SHAPES[: draw.choice((5, 10))]) % draw.choice(names)
            for _ in range(draw.randrange(40))
        ]
        parts = [draw.choice(OTHER) if draw.random() < 0.05 else tag for tag in tags]
        check_fuzzed("".join(parts).encode())


def test_the_depth_of_a_well_formed_page_is_that_of_its_tree():
    parser = pytest.importorskip("resiliparse.parse.html")
    draw = random.Random(2)

    def element(levels):
        opening, closing = draw.choice(
            [
                ("<div>", "</div>"),
                ("<section title='<b>'>", "</section>"),
                ("<ul><li>x<li>", "</ul>"),
                ("<dl><dt>x<dd>", "</dl>"),
                ("<table><tbody><tr><td>x<tr><td>", "</table>"),
                ("<div><p>x<p><b>x</b>", "</div>"),
            ]
        )
        inner = [element(levels - 1) for _ in range(draw.randrange(3) if levels else 0)]
        return f"{opening}{''.join(inner)}{closing}"

    def depth_below(node):
        return max((1 + depth_below(child) for child in node.children), default=0)

    for _ in range(100):
        page = f"<!DOCTYPE html>{element(6)}"
        depth, _ = _native.weigh_page(page, ENDLESS, ENDLESS)
        assert depth == depth_below(parser.HTMLTree.parse(page).body)


def test_the_scan_stops_at_either_limit():
    page = "<div>" * 1000
    assert _native.weigh_page(page, 10, ENDLESS)[0] == 11
    depth, work = _native.weigh_page(page, ENDLESS, 100_000)
    assert depth < 100 and 100_000 < work < 110_000
