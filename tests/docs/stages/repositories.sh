# The test's own server stands in for the Hub.
PYTHONPATH=$ROOT python - <<'PYTHON'
from pathlib import Path

from tests.support.repositories import TEMPLATE, repository, saved

saved(repository(tokenizer_config={"eos_token": "</s>", "chat_template": TEMPLATE}), Path("checkpoint"))
Path("chat.jinja").write_text(TEMPLATE)
PYTHON
mergebook import HuggingFaceTB/SmolLM2-135M-Instruct checkpoint
mergebook train demo "$ROOT/README.md" --vocab-size 300
export HF_ENDPOINT=$MERGEBOOK_URL/hub
