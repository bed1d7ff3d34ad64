"""A short Python version of the core's `weigh_page`, as far as the depth goes. It leaves out the sum of the work."""

import itertools
import re
from typing import NamedTuple


def set_of(*lines):
    return set(" ".join(lines).split())


EMPTY = set_of(
    "area base basefont bgsound body br col colgroup embed frame head hr html image img input keygen",
    "link meta param source track wbr",
)
RAW_TEXT = set_of("iframe noembed noframes script style textarea title xmp")
FORMATTING = set_of("a b big code em font i nobr s small strike strong tt u")
HEADINGS, PLAIN_BLOCKS = set_of("h1 h2 h3 h4 h5 h6"), set_of("address div p")
BLOCKS = set_of(
    "article aside blockquote center dd details dialog dir dl dt fieldset figcaption figure footer form",
    "header hgroup hr li listing main menu nav ol pre search section summary table ul",
    *PLAIN_BLOCKS,
    *HEADINGS,
)
CELLS = set_of("applet caption marquee object td template th")
SCOPES, CONTROLS = CELLS | set_of("select table"), set_of("button noscript")
TABLES, TABLE_PARTS = set_of("table template"), set_of("caption tbody td tfoot th thead tr")
SPECIAL = BLOCKS | SCOPES | TABLE_PARTS | CONTROLS
LEAVES_FOREIGN = HEADINGS | set_of(
    "b big blockquote body br center code dd div dl dt em embed head hr i img li listing menu meta",
    "nobr ol p pre ruby s small span strike strong sub sup table tt u ul var",
)
SPACE = r" \t\n\r\f"
VALUE = rf"""[{SPACE}]*+(?:=[{SPACE}]*+(?:"[^"]*+"?|'[^']*+'?|[^{SPACE}>]*+))?"""
MARKUP = re.compile(
    rf"<(?P<end>/?)(?P<text>(?P<name>[a-zA-Z][^{SPACE}/>]*+)"
    rf"(?:[{SPACE}/]*+[^>][^{SPACE}/>=]*+{VALUE})*+(?P<gap>[{SPACE}/]*+))>?"
    r"|<!(?=--).*?(?:--!?>|\Z)|<[!?/][^>]*+>?|<|[^<]+",
    re.DOTALL,
)


class Open(NamedTuple):
    name: str
    text: str
    is_foreign: bool = False
    kind: str = ""  # the name of the HTML element that it acts as


class Stack(list):
    def __init__(self):
        super().__init__([Open("", "")])
        self.interrupted = [[]]  # for the page and each open cell, the formatting that is to be opened again
        self.depth = 0

    def push(self, one):
        self.append(one)
        self.depth = max(self.depth, len(self) - 1)
        if among(CELLS)(one):
            self.interrupted.append([])

    def reopen(self):
        for one in self.interrupted[-1]:
            self.push(one)
        self.interrupted[-1] = []

    def find(self, names, shields):
        for place in reversed(range(1, len(self))):
            if self[place].name in names:
                return place
            if shields(self[place]):
                break
        return 0

    def close(self, place, alone=False):
        if not place:
            return
        closed = self[place:]
        del self[place:], self.interrupted[1 + sum(map(among(CELLS), self)) :]
        outside_cells = list(itertools.takewhile(lambda one: not among(CELLS)(one), closed))
        for one in closed[1:] if alone else filter(among(FORMATTING), outside_cells[1:]):
            if alone:
                self.push(one)
            elif self.interrupted[-1].count(one) < 3:
                self.interrupted[-1].append(one)

    def close_named(self, names, shields):
        self.close(self.find(names, among(shields)))

    def end(self, name):
        if self[-1].is_foreign and self[-1].name == name:
            self.pop()
            return
        if same := [one for one in self.interrupted[-1] if one.name == name]:
            self.interrupted[-1].remove(same[0])
            return
        shields = SCOPES if name in (SPECIAL | FORMATTING) - {"noscript"} else SPECIAL
        if name in TABLES | TABLE_PARTS:
            shields = TABLES
        if name == "li":
            shields = shields | {"ol", "ul"}
        place = self.find(HEADINGS if name in HEADINGS else {name}, among(shields))
        holds_block = any(map(among(SPECIAL), self[place + 1 :]))
        self.close(place, alone=name == "form" or (name in FORMATTING and holds_block))

    def start(self, name, text, closes_itself):
        """Return whether the element holds raw text."""
        while name in LEAVES_FOREIGN and self[-1].is_foreign:
            self.pop()
        if self[-1].is_foreign or name in ("svg", "math"):
            if not closes_itself:
                holds_html = name in ("desc", "foreignobject", "mi", "mn", "mo", "ms", "mtext", "title")
                self.push(Open(name, text, not holds_html, "select" if holds_html else ""))
            return False
        if name in TABLE_PARTS and not any(map(among(TABLES), self)):
            return False
        for items in ({"li"}, {"dd", "dt"}):
            if name in items:
                self.close_named(items, SPECIAL - PLAIN_BLOCKS)
        if name in ("optgroup", "option") and self[-1].name == "option":
            self.pop()
        for parent, items in (("ruby", ("rp", "rt")), ("select", ("optgroup",))):
            if name in items and self[-1].name in items and self[-2].name == parent:
                self.pop()
        if name == "table":
            self.close_named({"table"}, SCOPES)
        if name in TABLE_PARTS:
            self.close_named({"td", "th"}, TABLES)
            if name not in ("td", "th"):
                self.close_named({"tr", "caption"}, TABLES)
            if name in ("tbody", "tfoot", "thead"):
                self.close_named({name}, TABLES)
        if name in BLOCKS:
            self.close_named({"p"}, SCOPES | CONTROLS)
        if name in HEADINGS and self[-1].name in HEADINGS:
            self.pop()
        if name in ("a", "button", "nobr"):
            self.end(name)
        if name not in BLOCKS | TABLE_PARTS:
            self.reopen()
        if name not in EMPTY:
            self.push(Open(name, text, kind=name))
        return name in RAW_TEXT


def among(names):
    return lambda one: one.kind in names


def depth_of(page):
    """Return the most elements that are open at once in a page."""
    stack, at = Stack(), 0
    while found := MARKUP.match(page, at):
        at = found.end()
        name = (found["name"] or "").encode().lower().decode()
        if not name:
            stack.reopen()
        elif found["end"]:
            stack.end(name)
        elif stack.start(name, found["text"], found["gap"].endswith("/")):
            at = re.compile(rf"</{name}[{SPACE}/>]|\Z", re.IGNORECASE | re.ASCII).search(page, at).start()
    return stack.depth
