"""The escapes of JSON, of source code and of URLs. Each ends in a letter or a digit, but is no part of a word."""

ESCAPE = r"\\[bfnrt]|\\u[0-9a-fA-F]{4}|(?:\\x|%)[0-9a-fA-F]{2}"
