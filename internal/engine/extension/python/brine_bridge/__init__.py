"""The worker that runs Salt's Python extensions for Brine."""
