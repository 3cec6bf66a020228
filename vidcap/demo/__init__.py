"""The small data sets and examples that the package generates itself."""
