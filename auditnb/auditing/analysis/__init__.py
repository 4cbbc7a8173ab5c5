"""Measures, findings and evidence from scored cases."""
