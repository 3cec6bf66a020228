"""The tokeniser, caption scores, timing scores and intervals. No torch."""
