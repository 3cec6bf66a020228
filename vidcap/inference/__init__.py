"""A file or a split in; captions, alignments or scores out."""
