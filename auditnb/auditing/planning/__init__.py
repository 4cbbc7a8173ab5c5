"""Selection of the cases to score."""
