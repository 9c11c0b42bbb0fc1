"""The libraries that Salt bundles."""
