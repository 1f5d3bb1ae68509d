# needs: vocabularies
cp -r "$ROOT/docs" .
