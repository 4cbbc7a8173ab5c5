"""A synthetic corpus with a known skew, to show what an audit finds."""

from auditnb.demo.corpus import SKEWED_TERMS, generate_demo_corpus

__all__ = ["SKEWED_TERMS", "generate_demo_corpus"]
