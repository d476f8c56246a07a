"""The steps of `build.py`. They run on the author's Python, not in the sandbox."""
