"""What all routes share: reading requests, routing and replying."""
