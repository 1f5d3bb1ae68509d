"""Compiles every kernel before the fork, so that each process shares the machine code and no request waits for it."""

from service.bpe.kernels.jit import cache_folder
from service.bpe.options import TrainOptions, corpus_pipeline
from service.bpe.trainer import train
from service.bpe.warmup import compile_kernels
from service.corpus import Limits, Tally, count_texts


def warm_up() -> None:
    done = cache_folder() / "compiled"
    if not done.exists():
        print(f"Compiling kernels. This takes a while, once; they are kept in {cache_folder()}.", flush=True)
    compile_kernels()
    options = TrainOptions(vocab_size=258)
    tally = count_texts(["aab aab"], corpus_pipeline(options), Limits())
    train(Tally.from_bytes(tally.to_bytes()), options)
    done.parent.mkdir(parents=True, exist_ok=True)
    done.touch()
