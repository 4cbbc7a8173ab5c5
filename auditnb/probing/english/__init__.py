"""English morphology and word-sense disambiguation."""
