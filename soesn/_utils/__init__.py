"""Plumbing that knows nothing of the papers."""
