"""Measures, findings and verdicts."""
