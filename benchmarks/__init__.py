"""Benchmarks of auditnb against other tools. Run `python -m benchmarks`."""
