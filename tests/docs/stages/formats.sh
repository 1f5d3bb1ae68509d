# Small files stand in for the published ones, but for cl100k, which is known by its hash.
# needs: vocabularies
mergebook train demo "$ROOT/README.md" --vocab-size 300
mergebook export demo --format huggingface -o tokenizer.json
mergebook export demo --format tiktoken -o tokenizer.model
cp "$MERGEBOOK_TEST_VOCAB/cl100k_base.tiktoken" .
