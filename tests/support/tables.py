"""Small random models."""

from mergebook.tokenizer.pipeline import Pipeline
from mergebook.tokenizer.table import Table


def random_table(rng, alphabet, merges, **pipeline):
    """With what imports bring: tied ranks, tokens that several merges make or none does, and ids out of order."""
    ids = {bytes([byte]): byte for byte in range(256)}
    free_ids = rng.sample(range(256, 256 + 2 * merges), 2 * merges)
    pool, rows = [bytes([byte]) for byte in sorted(set(alphabet.encode()))], {}
    for _ in range(merges):
        left, right = rng.choice(pool), rng.choice(pool)
        if len(left + right) <= 24:
            pool.append(left + right)
            id_ = ids.setdefault(left + right, free_ids.pop())
            rows[ids[left], ids[right]] = id_, rng.randrange(merges)
    ordered = sorted(([*pair, *outcome] for pair, outcome in rows.items()), key=lambda row: row[3])
    return Table.from_tokens({id_: token for token, id_ in ids.items()}, ordered, Pipeline(**pipeline))
