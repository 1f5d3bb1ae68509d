import pytest

from mergebook.settings import Settings
from mergebook.store import Store
from tests.support.database import KINDS, fresh_database


@pytest.fixture(params=KINDS)
def settings(request, tmp_path):
    with fresh_database(request.param) as url:
        yield Settings(data_dir=tmp_path, database_url=url, max_jobs=4, job_attempts=2)


@pytest.fixture
def store(settings):
    store = Store(settings)
    yield store
    store.database.disconnect()
