"""Causes of bias in training data."""
