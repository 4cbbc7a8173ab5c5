"""Tokenization, feature extraction and phrase search."""

from auditnb.text.tokenizer import tokenize

__all__ = ["tokenize"]
