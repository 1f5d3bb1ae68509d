"""The web page: static files that the API serves as they are."""
