"""Results into subtitles, tables, plots and HTML."""
