"""A dataset's rows that hold both the `labels` of a conversation's tokens and the `label` of its answer.

The collators of `transformers` take the two names for one. Each drops `label` or puts it in the place of `labels`, so
a bad answer would be taught as a good one. These rows refuse to be read by them.
"""

from collections import UserDict
from collections.abc import Sequence
from typing import Any

from tok.base.errors import UsageError
from tok.corpus.fields import folded
from tok.loader.integrations import callers
from tok.loader.rows.rows import Rows
from tok.loader.rows.sharded import DocumentRows
from tok.tokens.shards.answer_labels import find_bad_answers


def has_bad_answers(sources: Sequence[Rows], keys: Sequence[str]) -> bool:
    """Return whether rows with these keys hold the labels of tokens, and some a label that says not to learn them."""
    return "labels" in keys and any(
        find_bad_answers(rows.shards)
        for rows in sources
        if isinstance(rows, DocumentRows)
        and "labels" in rows.own_keys
        and set(rows.answer_labels) & set(keys)
    )


class LabelledRow(UserDict[str, Any]):
    """A row that works like a dict. It is none, so Trainer hands it to the collator whole."""

    def __getitem__(self, key: str) -> Any:
        if callers.is_collator() and "label" in map(folded, self.data):
            raise UsageError(
                "some of these answers are marked as bad, and a collator of `transformers` would drop their `label` "
                "or take it for the tokens' `labels`",
                "Pass data_collator=dataset.collate, and use `label` in your own loss. To learn only the good "
                "answers, run `tok shard --where 'label == true'`. For a classifier, leave `labels` out of keys=.",
            )
        return self.data[key]
