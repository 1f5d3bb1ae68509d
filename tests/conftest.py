"""Applications that run in the test's own process, on each kind of database."""

from contextlib import ExitStack, contextmanager

import pytest

from tests.support.api import ADMIN_KEY, with_key
from tests.support.database import KINDS, fresh_database


@contextmanager
def _running_app(kind, data_dir, trains=True, **settings):
    # Imported late, so that tests with no use for the server do not load it.
    from mergebook.api import create_app
    from mergebook.settings import Settings
    from tests.support.trainer import trainer_thread

    with ExitStack() as stack:
        url = stack.enter_context(fresh_database(kind))
        app = create_app(Settings(data_dir=data_dir, database_url=url, **settings))
        registry = app.extensions["registry"]
        stack.callback(registry.store.database.disconnect)
        if trains:
            stack.enter_context(trainer_thread(registry))
        yield app


@pytest.fixture(params=KINDS)
def make_app(request, tmp_path_factory):
    """Takes settings, and `trains=False` to leave jobs in the queue."""
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(
            _running_app(request.param, tmp_path_factory.mktemp("data"), **settings)
        )


@pytest.fixture
def client(make_app):
    """Of an empty, open server."""
    return make_app().test_client()


@pytest.fixture
def admin(make_app):
    """Of an empty server with keys."""
    return with_key(make_app(admin_key=ADMIN_KEY), ADMIN_KEY)


@pytest.fixture(scope="module", params=KINDS)
def shared_client(request, tmp_path_factory):
    """Of an open server that a whole module uses."""
    with _running_app(request.param, tmp_path_factory.mktemp("data")) as app:
        yield app.test_client()


def pytest_make_parametrize_id(val, argname):
    """Bytes make poor names, and a compressed file's hold the time, which would differ between pytest's processes."""
    return argname if isinstance(val, bytes) else None
