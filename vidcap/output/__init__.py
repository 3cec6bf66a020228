"""Finding inputs, the one batch job, and results as records, tables and subtitles."""
