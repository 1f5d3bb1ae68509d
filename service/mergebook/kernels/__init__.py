"""The compiled loops. Nothing here checks bounds, so callers validate first."""
