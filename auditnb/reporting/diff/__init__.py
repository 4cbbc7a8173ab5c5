"""Renderers of the change between audits."""
