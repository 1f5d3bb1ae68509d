import pytest

from tests.support.faults import train
from tests.support.server import Server


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    """Has few threads, so that a connection that held one would be noticed."""
    with Server(tmp_path_factory.mktemp("server"), workers=3, threads=2, admin_key="the-admin-key") as server:
        assert train(server, "demo").status_code == 201
        yield server
