"""--exclude: removing the documents that overlap other corpora, such as benchmarks."""
