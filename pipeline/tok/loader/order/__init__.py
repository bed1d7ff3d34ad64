"""Which row comes when: a pure function of the data, the settings and a position."""
