"""Jinja2 pages, partials, chart macros and CSS."""
