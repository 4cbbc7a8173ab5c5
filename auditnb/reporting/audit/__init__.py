"""Renderers of an audit."""
