"""The built-in probe suites."""
