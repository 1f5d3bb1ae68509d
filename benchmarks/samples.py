"""What the routes, commands and library calls are each timed on: a model of each kind, and a short and a long text."""

from benchmarks import corpora

KINDS = {
    "Qwen 3 (bytes)": "qwen3",
    "Gemma 3 (characters)": "gemma3",
    "MiniLM (WordPiece)": "sentence-transformers/all-MiniLM-L6-v2",
    "XLM-R (Unigram)": "FacebookAI/xlm-roberta-base",
}
TEMPLATE = "{% for message in messages %}{{ message.role }}: {{ message.content }}\n{% endfor %}"


def texts() -> dict[str, str]:
    text = "".join(corpora.documents("prose", 200))
    return {"200 B": text[:200], "1 MB": text[: 10**6]}


def chat(text: str) -> list[dict[str, str]]:
    """In turns of 2,000 characters."""
    turns = [text[start : start + 2000] for start in range(0, len(text), 2000)]
    return [{"role": "assistant" if number % 2 else "user", "content": turn} for number, turn in enumerate(turns)]
