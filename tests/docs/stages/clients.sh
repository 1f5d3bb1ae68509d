mergebook train demo "$ROOT/README.md" --vocab-size 300
export TIKTOKEN_CACHE_DIR=
