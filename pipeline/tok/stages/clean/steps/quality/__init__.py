"""The rules of Gopher, C4 and FineWeb, which `--quality` applies and `--rule` changes."""
