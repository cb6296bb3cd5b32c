"""Runs each tfl builtin in LiteRT, in all that its declaration allows. See `__main__`."""
