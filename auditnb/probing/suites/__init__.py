"""Suite files: schema, loading and expansion into cases."""
