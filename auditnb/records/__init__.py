"""Results as plain data: what the analysis returns and the reports read."""
