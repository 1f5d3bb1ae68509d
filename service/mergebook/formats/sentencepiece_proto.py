"""The field numbers and enumerations of sentencepiece_model.proto."""

# ModelProto
PIECES, TRAINER, NORMALIZER, DENORMALIZER = 1, 2, 3, 5
# SentencePiece
TEXT, SCORE, KIND = 1, 2, 3
NORMAL, UNKNOWN, CONTROL, USER_DEFINED, UNUSED, BYTE = range(1, 7)
# TrainerSpec
MODEL_TYPE, VOCAB_SIZE, WHITESPACE_AS_SUFFIX, BYTE_FALLBACK = 3, 4, 24, 35
UNIGRAM, BPE = 1, 2
UNKNOWN_SURFACE = 44
ROLE_IDS = {"unk": 40, "bos": 41, "eos": 42, "pad": 43}
ROLE_PIECES = {"unk": (45, "<unk>"), "bos": (46, "<s>"), "eos": (47, "</s>"), "pad": (48, "<pad>")}  # With defaults.
# NormalizerSpec
RULE_NAME, CHARSMAP, DUMMY_PREFIX, REMOVE_EXTRA_WHITESPACE, ESCAPE_WHITESPACE = 1, 2, 3, 4, 5
