"""Measure how often the verdicts are wrong. Run `python -m benchmarks.calibration`.

A population is a table of scores whose true gaps are known. An audit is a sample from it, judged
by the product's own code and, on the same sample, by three common methods.
"""
