"""The shapes of requests and answers. Each one both validates and documents."""
