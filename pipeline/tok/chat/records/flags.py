"""What a record says about training: the flags on a message, and the label of a whole answer."""

TRUTHS = {
    "true": True,
    "yes": True,
    "1": True,
    "1.0": True,
    "false": False,
    "no": False,
    "0": False,
    "0.0": False,
}


def truth_of(value: object) -> bool | None:
    """Return the truth that a value spells, as JSON or a table may hold it, or None if it spells neither."""
    if isinstance(value, str):
        return TRUTHS.get(value.strip().lower())
    return bool(value) if isinstance(value, int | float) and value in (0, 1) else None
