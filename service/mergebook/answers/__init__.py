"""What the API answers, as the server writes it and the client reads it. Only msgspec is imported here."""
