"""Crawls in WARC and WET: a file is cut into records, those are judged as pages, and the pages give text."""
