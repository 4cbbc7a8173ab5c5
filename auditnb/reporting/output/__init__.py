"""Formatting and escaping that all renderers share."""
