"""The numbers that stand for nothing in a batch, and the names under which models find their labels."""

NO_LABEL = -100  # of a token, a word or a row that is not trained on
NO_WORD = -1  # in `word_ids`, at special tokens and padding
LABEL_COLUMNS = ("label", "labels")  # the kept columns that a model is trained on
