"""The first stage: added tokens are cut out, and the rest is normalized."""
