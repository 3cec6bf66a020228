"""data.toml, caption files, ids, splits and the vocabulary. No torch."""
