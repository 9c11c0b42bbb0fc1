"""Imported for the extra levels of logging, such as trace, which every worker already has."""
