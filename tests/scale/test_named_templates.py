"""Named chat templates, in a vocabulary's folder on a real S3 server."""

from pathlib import Path

import pytest

import tok
from helpers.conversations import tokenizer_json
from helpers.support import write

pytestmark = pytest.mark.scale
TOOLS = "additional_chat_templates/tool_use.jinja"


def test_a_named_template_is_saved_read_and_replaced(s3, url):
    write("model/tokenizer.json", tokenizer_json("bytes"))
    write("model/chat_template.jinja", "own")
    without = tok.load_vocab("model")
    write(f"model/{TOOLS}", "tools")
    tok.load_vocab("model").save(url)
    tok.load_vocab(url).save("back")
    assert Path("back", TOOLS).read_text() == "tools"
    without.save(url)
    s3.invalidate_cache()
    assert not s3.exists(f"{url}/{TOOLS}")
