"""Model quality, cross-validation, and one model against another."""
