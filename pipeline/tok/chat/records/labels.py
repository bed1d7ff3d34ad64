"""The fields by which a record marks its own answer as a bad one, such as KTO's `label`."""

from tok.chat.messages.flags import FLAGS, LABEL, true_like, truth_of
from tok.chat.messages.omissions import Omissions, ignore_flag
from tok.chat.records.fields import ChatRecord

MARKS = {LABEL: False, "kto_tag": False, **FLAGS}  # each with the value that marks the answer as bad
BY_MESSAGE = "loss_mask"  # a list, with a flag for each message
MARKING_FIELDS = frozenset([*MARKS, BY_MESSAGE])


def check_marks(record: ChatRecord, omissions: Omissions, keeps_label: bool) -> None:
    """Raise BadRecord if a field says not to learn the record's answer, unless that field is kept or ignored."""
    if isinstance(mask := record.get(BY_MESSAGE), list) and not all(mask):
        cause = f"the record has a {BY_MESSAGE!r}, and tok reads such flags only from each message, as its 'weight'"
        omissions.omit(BY_MESSAGE, mask, cause)
    for key, marks_bad in MARKS.items():
        value = record.get(key)
        if truth_of(value) is not marks_bad or (key == LABEL and keeps_label):
            continue
        cause = f"the record's {key!r} is {value!r}, which marks its answer as a bad one"
        omissions.omit(key, value, cause, _advice(key, value))


def _advice(key: str, value: object) -> str:
    condition = f"{key} != {str(value).lower()}" if MARKS[key] else f"{key} == {true_like(value)}"
    renaming = "" if key == LABEL else f"--compose 'label={{{key}}}' and "
    for_kto = "" if MARKS[key] else f"For KTO, pass {renaming}--keep label. "
    return (
        f"To train on the good answers alone, pass --where '{condition}'. {for_kto}"
        f"If it means something else, pass {ignore_flag(key)}."
    )
