"""The kinds of file that `--from` names. Each divides its files into extents, and reads an extent as blocks of ids."""
