"""Runs Meltwatch and a peer in turn on the same cores and inputs, and reports their ratio."""


class BenchError(Exception):
    """Why there is no figure to report."""
