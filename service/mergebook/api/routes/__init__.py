"""The routes, in one module for each resource."""
