"""The HTTP API: the only Flask code."""

from mergebook.api.app import create_app

__all__ = ["create_app"]
