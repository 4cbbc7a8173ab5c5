"""Find and replace a suite's terms in users' texts."""
