"""The papers' experiments. docs/papers.md maps each paper's tables to those here."""
