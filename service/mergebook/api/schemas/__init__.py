"""The shapes of requests. Each one both validates and documents."""
