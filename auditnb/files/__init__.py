"""Atomic writes, decoding, digests and validation of files."""
