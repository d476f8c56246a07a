"""A typed client for skillhost, over HTTP."""
