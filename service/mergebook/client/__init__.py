"""The HTTP client, under both the library and the command line. It imports neither numpy nor numba."""

from mergebook.client.models import Models
from mergebook.client.tokens import Tokens
from mergebook.client.training import Training
from mergebook.client.transfer import Transfer
from mergebook.client.upkeep import Upkeep
from mergebook.client.vocabulary import Vocabulary


class Client(Models, Tokens, Training, Transfer, Upkeep, Vocabulary):
    """A Mergebook server, with one method for each thing that its API does.

    `url` and `key` default to MERGEBOOK_URL and MERGEBOOK_KEY. `timeout` is how many seconds the server may stay
    silent, and `retries` how often a request that is safe to repeat is sent again. Threads may share a client, and it
    may be pickled or used after a fork.
    """
