"""Build the lessons and the docs as a static site, in both languages."""
