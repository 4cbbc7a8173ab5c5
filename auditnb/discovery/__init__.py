"""The search for words and phrases that make harmless text score worse."""
