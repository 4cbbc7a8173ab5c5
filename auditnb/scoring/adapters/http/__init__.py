"""Adapters for HTTP services."""
