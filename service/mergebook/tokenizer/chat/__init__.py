"""From a chat request to the ids that the model sees, by way of its Jinja template."""
