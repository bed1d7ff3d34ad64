"""--quality and --rule: which documents go or change, in which languages, and what may be typed."""

import pickle
import random
import re

import pytest

import tok
from helpers.lots import FakeLot
from helpers.support import ROOT
from tok.base.account import CAUSES
from tok.base.progress import Reporter
from tok.stages.clean.options import CleanOptions
from tok.stages.clean.steps import detecting
from tok.stages.clean.steps.quality.rules import EDITS, RULES, Unit
from tok.stages.clean.steps.quality.step import build

ENGLISH = """The ferry leaves the harbour at six, when the fishing boats have already gone out to sea.
Most of its passengers work on the mainland and sleep through the whole crossing.
In winter the wind can be so strong that the captain waits for another hour.
Nobody on the island complains about this, because they all remember the great storm.
Children do their homework at the long tables while their parents drink coffee."""
PROSE = {
    "ru": """Паром уходит из гавани в шесть утра, когда рыбацкие лодки уже вышли в море. Почти все пассажиры
работают на материке и спят всю дорогу. Зимой ветер бывает таким сильным, что капитан ждёт ещё
целый час. Никто на острове не жалуется, потому что все помнят большой шторм. Дети делают уроки
за длинными столами, пока родители пьют кофе.""",
    "fi": """Lautta lähtee satamasta kuudelta, kun kalastusveneet ovat jo menneet merelle. Useimmat
matkustajat työskentelevät mantereella ja nukkuvat koko matkan ajan. Talvella tuuli voi olla
niin voimakas, että kapteeni odottaa vielä tunnin. Kukaan saarella ei valita siitä, koska
kaikki muistavat suuren myrskyn. Lapset tekevät läksyjään pitkien pöytien ääressä, kun heidän
vanhempansa juovat kahvia ja lukevat päivän sanomalehtiä.""",
    "ko": """배는 어선들이 이미 바다로 나간 아침 여섯 시에 항구를 떠난다. 승객 대부분은 육지에서 일하며
가는 내내 잠을 잔다. 겨울에는 바람이 너무 세서 선장이 한 시간을 더 기다릴 때도 있다. 섬
사람들은 모두 큰 폭풍을 기억하기 때문에 아무도 불평하지 않는다. 부모들이 커피를 마시는 동안
아이들은 긴 탁자에 앉아 숙제를 한다. 배가 도착하면 모두 서둘러 버스를 타러 간다.""",
    "vi": """Chuyến phà rời bến lúc sáu giờ, khi những chiếc thuyền đánh cá đã ra khơi. Phần lớn hành khách
làm việc trên đất liền và ngủ suốt chuyến đi. Vào mùa đông, gió có thể mạnh đến mức thuyền
trưởng phải chờ thêm một giờ. Không ai trên đảo phàn nàn, vì họ đều nhớ cơn bão lớn.""",
    "hi": """नाव सुबह छह बजे बंदरगाह से निकलती है, जब मछुआरे समुद्र में जा
चुके होते हैं। ज़्यादातर यात्री शहर में काम करते हैं और पूरे
रास्ते सोते रहते हैं। सर्दियों में हवा इतनी तेज़ होती है कि
कप्तान एक घंटा और रुकता है। द्वीप पर कोई शिकायत नहीं करता,
क्योंकि सबको बड़ा तूफ़ान याद है।""",
    "th": """เรือข้ามฟากออกจากท่าตอนหกโมงเช้า เมื่อเรือประมงออกทะเลไปแล้ว
ผู้โดยสารส่วนใหญ่ทำงานบนแผ่นดินใหญ่และนอนหลับตลอดทาง
ในฤดูหนาวลมอาจแรงมากจนกัปตันต้องรออีกหนึ่งชั่วโมง""",
    "zh": """渡轮早上六点离开港口，那时渔船已经出海了。
大多数乘客在大陆工作，一路上都在睡觉。
冬天风很大，船长有时要再等一个小时。""",
    "ja": """フェリーは朝六時に港を出ます。
乗客の多くは本土で働いていて、ずっと眠っています。
冬は風が強く、船長は一時間待つこともあります。""",
}


def step_of(quality="fineweb", rule=()):
    return pickle.loads(pickle.dumps(build(CleanOptions("x", quality=quality, rule=rule), Reporter())))


def outcomes(step, texts, **added):
    """Return for each text its cause and value if it goes, and else what it has become."""
    effect = step.run(FakeLot(texts, **added))
    found = effect.texts.strings() if effect.edited else list(texts)
    for cause, dropped in effect.dropped.items():
        for place, value in zip(dropped.places, dropped.values, strict=True):
            found[place] = (cause, value)
    return found


def test_a_document_goes_for_the_first_rule_that_it_fails_with_the_value():
    code, bullets = f"{ENGLISH}\nIt has a {{ in this line.", re.sub("(?m)^", "- ", ENGLISH)
    texts = [
        ENGLISH,
        "",
        "Only the five words here.",
        "\n".join([ENGLISH] * 2),
        code,
        bullets,
        ENGLISH.replace(".", ""),
    ]
    assert outcomes(step_of(), texts) == [
        ENGLISH,
        ("min_words", 0),
        ("min_words", 5),
        ("max_duplicate_lines", 0.5),
        ("curly_bracket", 1),
        ("max_bullet_lines", 1.0),
        ("min_punctuated_lines", 0.0),
    ]
    assert outcomes(step_of("gopher"), [code]) == [code]
    assert outcomes(step_of("c4"), [bullets, texts[-1]]) == [bullets, ("min_sentences", 0)]
    assert outcomes(step_of("fineweb", ["curly_bracket=off", "min_words=75"]), [code, ENGLISH]) == [
        code,
        ("min_words", 73),
    ]


def test_each_edit_is_counted_under_its_own_cause_and_can_be_turned_off():
    lines = {
        "max_word_length": f"A long {'x' * 1001}.",
        "end_punctuation": "Read more about the ferry",
        "min_line_words": "Go home!",
        "javascript": "Please turn JavaScript on.",
        "policy": "This site uses cookies.",
    }
    page = "\n".join(["", *lines.values(), ENGLISH.replace("six,", "six,[12]")])
    effect = step_of("c4").run(FakeLot([ENGLISH, page, "Go home!\nA { goes.\n"]))
    assert effect.texts.strings()[:2] == [ENGLISH, ENGLISH]
    assert {cause: edited.places.tolist() for cause, edited in effect.edited.items()} == {
        cause: [1] for cause in EDITS
    }
    assert sum(edited.bytes_cut for edited in effect.edited.values()) == len(page) - len(ENGLISH)
    for cause, line in lines.items():
        assert (effect.edited[cause].lines.strings(), effect.edited[cause].bytes_cut) == (
            [line],
            len(line) + 1,
        )
        assert outcomes(step_of("c4", f"{cause}=off"), [page]) == [f"{line}\n{ENGLISH}"]
    untouching = step_of("c4", dict.fromkeys(EDITS, "off"))
    assert (untouching.run(FakeLot([page])).texts, untouching.edits_text, step_of().edits_text) == (
        None,
        False,
        True,
    )


def test_crlf_changes_no_decision():
    texts = [
        ENGLISH,
        f"{ENGLISH}\n\n{ENGLISH}",
        f"Home\n\n{ENGLISH}\n",
        f"{ENGLISH}\nWe sail at six.\nWe sail at six.",
    ]
    assert outcomes(step_of(), [text.replace("\n", "\r\n") for text in texts]) == outcomes(step_of(), texts)


@pytest.mark.parametrize("quality", ["gopher", "c4", "fineweb"])
def test_prose_in_other_languages_stays_whole_unless_its_language_is_unknown(quality):
    texts = list(PROSE.values())
    assert detecting.languages_of(FakeLot(texts).texts)[0] == list(PROSE)
    assert outcomes(step_of(quality), texts) == texts
    unknown = outcomes(step_of(quality), texts, language=["un"] * len(texts))
    assert not set(unknown) & set(texts)


def test_other_languages_get_the_rules_that_suit_them():
    russian, chinese = PROSE["ru"], PROSE["zh"]
    texts = [
        russian.split(". ")[0],
        f"Главная\n{russian}",
        f"{chinese}\n{chinese}",
        f"{chinese}[3]",
        "请先在浏览器里启用JavaScript，然后再打开这个网页。",
    ]
    expected = [("min_words", 14), russian, ("max_duplicate_lines", 0.5), chinese, ("min_lines", 0)]
    assert outcomes(step_of(), texts, language=["ru", "ru", "zh", "zh", "zh"]) == expected
    quoting = f"{ENGLISH}\n{chinese}"
    assert outcomes(step_of("c4"), [quoting], language=["en"]) == [quoting]


@pytest.mark.parametrize("quality", ["gopher", "c4", "fineweb"])
def test_asking_for_few_languages_gives_what_asking_for_all_does(quality, monkeypatch):
    generator, step = random.Random(0), step_of(quality, () if quality == "c4" else "min_words=20")
    extra = ["", "Home", "x = {1}", "See the privacy policy.", "1, 2, 3, 4, 5", "- 中 ..."]
    sources = [text.split("\n") for text in (ENGLISH, ENGLISH, *PROSE.values())]
    texts = []
    for _ in range(300):
        lines = generator.choice(sources) + generator.sample(extra + generator.choice(sources), 2)
        texts.append("\n".join(generator.sample(lines, generator.randint(1, len(lines)))))
    codes_of, asked = detecting.codes_of, []
    monkeypatch.setattr(detecting, "codes_of", lambda texts: asked.extend(texts.strings()) or codes_of(texts))
    expected = outcomes(step, texts, language=detecting.languages_of(FakeLot(texts).texts)[0])
    step.run(FakeLot([ENGLISH, f"{ENGLISH}[1]\n", f"{ENGLISH}\n{ENGLISH}"]))
    assert not asked
    assert outcomes(step, texts) == expected
    assert [outcomes(step, [text])[0] for text in texts[:60]] == expected[:60]


def test_a_glance_at_a_long_text_finds_the_language_that_all_of_it_gives():
    generator, texts = random.Random(0), []
    for _ in range(40):
        main, other = generator.sample([ENGLISH, *PROSE.values()], 2)
        texts.append("\n".join(generator.choices([main, other], [1, generator.choice([0, 0.1, 1])], k=30)))
    assert min(map(len, texts)) > detecting.GLANCE_CHARACTERS
    assert detecting.codes_of(FakeLot(texts).texts) == detecting.languages_of(FakeLot(texts).texts)[0]


def test_any_spelling_of_the_same_rules_is_one_recipe():
    spellings = [
        ["max_bullet_lines=0.7", "max_words=20000", "citations=off"],
        "Citations=OFF, max-words=20,000,max_bullet_lines = 70%",
        {"max_words": 2e4, "citations": False, "max_bullet_lines": 0.7, "min_words": 50, "policy": True},
    ]
    changes = ["max_words=20000", "max_bullet_lines=0.7", "citations=off"]
    assert [step_of(rule=rule).recipe() for rule in spellings] == [
        {"quality": "fineweb", "rule": changes}
    ] * 3
    assert step_of("c4", "min_sentences=5").recipe() == {"quality": "c4"}


@pytest.mark.parametrize(
    ("quality", "rule", "message"),
    [
        ("gopher", "min_wrods=3", "no rule named 'min_wrods'\nThe nearest are: min_words"),
        ("gopher", "stop_words=off", "The nearest are: min_stop_words"),
        ("c4", "zzz=1", "Its rules are: white_space, "),
        ("fineweb", "end_punctuation=on", "That rule is in c4"),
        ("gopher", "min_words", "Give NAME=VALUE or NAME=off"),
        ("gopher", "min_words=", "a whole number"),
        ("gopher", "min_words=2.5", "a whole number"),
        ("gopher", "min_words=-1", "a whole number"),
        ("gopher", "max_bullet_lines=90", "a share from 0 to 1"),
        ("gopher", "max_hashes=nan", "a number, 0 or more"),
        ("c4", "javascript=0", "on or off"),
        ("gopher", ["min_words=1", "min_words=2"], "two values"),
        ("gopher", "max_words=20", "min_words is 50, which is above max_words at 20"),
        ("gopher", "min_stop_words=9", "cannot be above 8"),
    ],
)
def test_a_wrong_rule_is_refused(quality, rule, message):
    with pytest.raises(tok.UsageError, match=message):
        step_of(quality, rule)


def test_the_account_and_the_manual_have_every_rule_in_order():
    names = [rule.name for rule in RULES]
    assert [cause for cause in CAUSES if cause in names] == sorted(names, key=lambda name: name in EDITS)
    rows = re.findall(
        r"(?m)^\| `(\w+)` \| ([\d.,]*) ?\| (\w*) ?\|", (ROOT / "docs" / "quality.md").read_text()
    )
    assert [(name, shown, presumes.upper() or "NOTHING") for name, shown, presumes in rows] == [
        (rule.name, "" if rule.unit is Unit.SWITCH else f"{rule.threshold:,}", rule.presumes.name)
        for rule in RULES
    ]
