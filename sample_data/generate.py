"""Write the sample corpora from a small grammar: python sample_data/generate.py

The text is for trying tok and for its tests. It is far too regular for any figure to come from it.
"""

import json
import re
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path

from tok.base.hashing import key_of

Pick = Callable[[Sequence[str]], str]

TOPICS = {
    "sea": (
        "sailor captain pilot diver fisher navigator shipwright lookout",
        "anchor compass lantern rudder chart net barrel sail rope oar",
        "harbour lighthouse island reef jetty lagoon estuary cove",
        "hauled mended lowered scrubbed coiled launched salvaged tarred",
    ),
    "farm": (
        "farmer shepherd miller beekeeper gardener ploughman vet picker",
        "basket ladder scythe trough fence saddle wheelbarrow churn hive gate",
        "orchard meadow barn vineyard stable pasture granary hedgerow",
        "carried painted filled repaired emptied borrowed weighed dragged",
    ),
    "city": (
        "baker printer driver banker tailor plumber reporter architect",
        "ticket newspaper umbrella ledger bicycle parcel poster key map clock",
        "station market library bridge theatre museum square tunnel",
        "ordered delivered forgot wrapped sold copied returned collected",
    ),
    "lab": (
        "chemist student engineer astronomer geologist technician professor botanist",
        "telescope sample magnet notebook crystal circuit thermometer lens flask battery",
        "laboratory observatory workshop greenhouse archive basement quarry classroom",
        "measured tested labelled polished calibrated examined sketched cooled",
    ),
}
QUALITIES = "old heavy broken bright narrow spare famous dusty quiet enormous little crooked golden damp"
MANNERS = "slowly carefully proudly quickly twice again gladly secretly finally patiently"
TIMES = "At dawn|Last winter|On Monday|Before the storm|After lunch|That evening|In spring|By midnight"
SYLLABLES = "ka lo mi ren tor va shi del an bru zo wen qui jas ox fy"

ANIMALS = "dog:perro cat:gato horse:caballo wolf:lobo duck:pato bear:oso rabbit:conejo bull:toro fox:zorro"
LOOKS = "black:negro white:blanco old:viejo small:chico red:rojo tired:cansado tall:alto slow:lento"
DEEDS = "sees:ve follows:sigue hears:oye helps:ayuda calls:llama seeks:busca greets:saluda"
PLACES = "field:campo forest:bosque park:parque valley:valle road:camino village:pueblo"


def picker(*numbers: int) -> Pick:
    draws = count()
    return lambda options: options[key_of("sample", *numbers, next(draws)) % len(options)]


def story(pick: Pick) -> dict[str, str]:
    topic = pick(list(TOPICS))
    people, things, places, deeds = (words.split() for words in TOPICS[topic])

    def sentence() -> str:
        name = "".join(pick(SYLLABLES.split()) for _ in range(int(pick("223")))).title()
        person, deed, place = pick(people), pick(deeds), pick(places)
        thing = f"{pick(QUALITIES.split())} {pick(things)}"
        return pick(
            [
                f"{name} the {person} {deed} the {thing}.",
                f"{pick(TIMES.split('|'))}, the {person} {deed} the {thing}.",
                f"Who {deed} the {thing} near the {place}?",
                f'"I {pick(MANNERS.split())} {deed} it," said the {person}.',
                f"The {place} had {pick('23456789')}{pick('0123456789')} visitors, and one {thing}.",
                f"{name}'s {thing} is still by the {place}!",
            ]
        )

    return {"text": " ".join(sentence() for _ in range(int(pick("1112")))), "topic": topic}


def pair(pick: Pick) -> tuple[str, str]:
    def word(pairs: str) -> list[str]:
        return pick(pairs.split()).split(":")

    def animal() -> tuple[str, str]:
        noun, look = word(ANIMALS), word(LOOKS)
        return (f"{look[0]} {noun[0]}", f"{noun[1]} {look[1]}") if pick("yn") == "y" else (noun[0], noun[1])

    who, deed, whom, place = animal(), word(DEEDS), animal(), word(PLACES)
    where = (f" in the {place[0]}", f" en el {place[1]}") if pick("yn") == "y" else ("", "")
    return (
        f"The {who[0]} {deed[0]} the {whom[0]}{where[0]}.",
        f"El {who[1]} {deed[1]} al {whom[1]}{where[1]}.",
    )


def conversation(pick: Pick) -> dict[str, object]:
    messages = []
    for _ in range(int(pick("112"))):
        english, spanish = pair(pick)
        messages.append({"role": "user", "content": f"In Spanish: {english}"})
        messages.append({"role": "assistant", "content": spanish})
    return {"messages": messages}


def preference(pick: Pick) -> dict[str, str]:
    """The rejected answer translates another sentence."""
    (english, spanish), (_, other) = pair(pick), pair(pick)
    return {"prompt": f"In Spanish: {english}", "chosen": spanish, "rejected": other}


def inference(pick: Pick) -> dict[str, str]:
    """The hypothesis repeats the premise's place, or names another."""
    people, things, places, deeds = (words.split() for words in TOPICS[pick(list(TOPICS))])
    person, place, agrees = pick(people), pick(places), pick("yn") == "y"
    claimed = place if agrees else pick([other for other in places if other != place])
    return {
        "premise": f"{pick(TIMES.split('|'))}, the {person} {pick(deeds)} the {pick(things)} at the {place}.",
        "hypothesis": f"The {person} was at the {claimed}.",
        "label": "entailment" if agrees else "contradiction",
    }


def triplet(pick: Pick) -> dict[str, str]:
    """The positive translates the anchor, and the negative another sentence."""
    (english, spanish), (other, _) = pair(pick), pair(pick)
    return {"anchor": spanish, "positive": english, "negative": other}


def tagged(pick: Pick) -> str:
    """One sentence of a CoNLL file, with the names of a person and of a place."""
    people, things, places, deeds = (words.split() for words in TOPICS[pick(list(TOPICS))])

    def name() -> str:
        return "".join(pick(SYLLABLES.split()) for _ in range(int(pick("223")))).title()

    parts = [
        (" ".join(name() for _ in range(int(pick("12")))), "PER"),
        (f"the {pick(people)} {pick(deeds)} the {pick(things)} at", None),
        (f"{name()} {pick(places).title()}", "LOC"),
        (".", None),
    ]
    return "".join(
        f"{word} {('I-' if place else 'B-') + kind if kind else 'O'}\n"
        for words, kind in parts
        for place, word in enumerate(words.split())
    )


def page(pick: Pick, earlier: Sequence[str]) -> str:
    """Return a web page. Most have a story, and the others are of the kinds that `tok clean` removes."""

    def paragraphs(sentence: Callable[[], str], count: int) -> str:
        return "".join(f"<p>{' '.join(sentence() for _ in range(3))}</p>" for _ in range(count))

    def english(count: int) -> str:
        opening = (
            f"<p>This is the story of a day that we have to tell, and it begins {pick(MANNERS.split())}.</p>"
        )
        return opening + paragraphs(lambda: re.sub(r'[",]', "", story(pick)["text"]), count)

    kind = pick(["story"] * 12 + ["contact", "contact", "spanish", "spanish", "stub", "shop", "copy"])
    if kind == "copy" and earlier:
        return earlier[-1].replace("This is", "Here is")
    body = {
        "spanish": lambda: paragraphs(lambda: pair(pick)[1], 3),
        "stub": lambda: f"<p>{story(pick)['text']}</p>",
        "shop": lambda: "<p>Buy now and save on every order!</p>" * 9,
        "contact": lambda: (
            f"{english(3)}<p>Please write to {pick(SYLLABLES.split())}@post.example for the rest.</p>"
        ),
    }.get(kind, lambda: english(3))()
    menu, share = '<nav><a href="/">Home</a></nav>', "<p>Share this page with all your friends.</p>"
    return f"<!doctype html><meta charset=utf-8><body>{menu}<main>{body}{share}</main>"


def warc_record(kind: str, number: int, block: str) -> str:
    headers = {
        "WARC-Type": kind,
        "WARC-Record-ID": f"<urn:sample:{kind}:{number}>",
        "WARC-Date": "2026-01-01T00:00:00Z",
        "WARC-Target-URI": f"https://site{number % 7}.example/{number}",
        "Content-Type": f"application/http; msgtype={kind}",
        "Content-Length": len(block.encode()),
    }
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"WARC/1.0\r\n{head}\r\n{block}\r\n\r\n"


def crawl(pages: int) -> bytes:
    """Return a WARC file with a request and a response for each page."""
    bodies, records = [], []
    for number in range(pages):
        bodies.append(page(picker(7, 0, number), bodies))
        status = "200 OK" if number % 25 else "404 Not Found"
        response = f"HTTP/1.1 {status}\r\nContent-Type: text/html\r\n\r\n{bodies[-1]}"
        records.append(warc_record("request", number, f"GET /{number} HTTP/1.1\r\n\r\n"))
        records.append(warc_record("response", number, response))
    return "".join(records).encode()


def write(path: Path, lines: Sequence[str]) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines))


def main() -> None:
    here = Path(__file__).parent
    for split, (name, stories, pairs) in enumerate((("train", 19_500, 1_500), ("validation", 500, 100))):
        write(
            here / "stories" / f"{name}.jsonl",
            [json.dumps(story(picker(0, split, n))) for n in range(stories)],
        )
        sides = zip(*(pair(picker(1, split, n)) for n in range(pairs)), strict=True)
        for language, lines in zip(("en", "es"), sides, strict=True):
            write(here / "translation" / f"{name}.{language}", lines)
    for split, (name, size) in enumerate((("train", 600), ("validation", 100))):
        write(here / f"nli/{name}.jsonl", [json.dumps(inference(picker(4, split, n))) for n in range(size)])
        write(here / f"names/{name}.conll", [tagged(picker(5, split, n)) for n in range(size)])
    write(here / "search/train.jsonl", [json.dumps(triplet(picker(6, 0, n))) for n in range(400)])
    write(here / "chats/conversations.jsonl", [json.dumps(conversation(picker(2, 0, n))) for n in range(200)])
    write(here / "chats/pairs.jsonl", [json.dumps(preference(picker(3, 0, n))) for n in range(100)])
    (here / "crawl").mkdir(exist_ok=True)
    (here / "crawl/pages.warc").write_bytes(crawl(200))


if __name__ == "__main__":
    main()
