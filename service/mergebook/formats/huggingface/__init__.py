"""tokenizer.json: versions 1.0 and 2.0 are read, and 1.0 is written."""
