"""Adapters for transformer models."""
