"""From a corpus to a table: options, counting, learning and lineage."""
