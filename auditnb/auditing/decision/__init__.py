"""Verdicts and the release gate."""
