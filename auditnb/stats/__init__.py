"""Resampling, intervals, tests and classification metrics: arrays in, numbers out."""
