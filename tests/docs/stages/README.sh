cp "$ROOT/README.md" .
