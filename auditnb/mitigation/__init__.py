"""Remedies, and their evaluation on held-out rows."""
