"""Conversion, hashing and sorting of Arrow buffers."""
