"""Telling a URL's secret from its address.

The secret is what stands before an `@` in front of the host, and the query. `Url` keeps it apart from the address,
and every error, warning and note passes through `public`, so a URL that is still plain text cannot get out either.
"""

import re

WEB_SCHEMES = ("http", "https")
AZURE_SCHEMES = ("abfs", "abfss", "az")  # in abfs://container@account, the name before the @ is no secret

PLAIN_USER = r"[^/?#\s]*@"
# A password may hold slashes, as a key of AWS does. Digits alone after the colon are a port.
USER_WITH_ODD_PASSWORD = r"[^/?#\s:@\[]*:(?!\d*(?:[/?#\s]|\Z))\S*?@"
USER = re.compile(f"{PLAIN_USER}|{USER_WITH_ODD_PASSWORD}")
WEB_QUERY = re.compile(r"[?#]")
STORE_QUERY = re.compile(r"\?[\w-]+=")  # any other ? or # is part of a key, or of a pattern

UP_TO_PUNCTUATION = r"""\S+?(?=[:,;.'")\]]{0,9}(?:\s|\Z))"""
URL_IN_TEXT = re.compile(rf"\b([a-z][a-z0-9]+)(://?)({UP_TO_PUNCTUATION})", re.IGNORECASE)
# The query of a URL that has a space in it, or whose scheme was forgotten.
STRAY_QUERY = re.compile(rf"((?:\w:/|\w[.:]\w+/)[^\n?]{{0,1000}})\?[\w-]+={UP_TO_PUNCTUATION}")


def split_secret(scheme: str, rest: str) -> tuple[str, str, str]:
    """Cut what follows `scheme://` into the user with its @, the address, and the query with its ?."""
    found = USER.match(rest)
    user = found[0] if found else ""
    if scheme in AZURE_SCHEMES and ":" not in user:
        user = ""
    query = (WEB_QUERY if scheme in WEB_SCHEMES else STORE_QUERY).search(rest, len(user))
    end = query.start() if query else len(rest)
    return user, rest[len(user) : end], rest[end:]


def public(text: str) -> str:
    """Return the text without the secret of any URL in it."""

    def without_secret(url: re.Match[str]) -> str:
        scheme, slashes, rest = url.groups()
        _, address, _ = split_secret(scheme.lower(), rest)
        return f"{scheme}{slashes}{address}"

    return STRAY_QUERY.sub(r"\1", URL_IN_TEXT.sub(without_secret, text))
