"""From text to ids: a module for each engine, and the table that picks one."""
