"""Everything that is stored. The only package that speaks SQL."""

from service.settings import Settings
from service.store import access
from service.store.aliases import Aliases
from service.store.catalog import Catalog
from service.store.database import Database
from service.store.jobs import JobQueue
from service.store.keys import Keys
from service.store.leases import Leases
from service.store.migrate import migrate
from service.store.versions import Versions


class Store:
    """Opens the database and migrates it."""

    def __init__(self, settings: Settings) -> None:
        self.database = Database(settings)
        migrate(self.database)
        self.access = access
        self.versions = Versions(self.database)
        self.catalog = Catalog(self.database)
        self.aliases = Aliases(self.database)
        self.keys = Keys(self.database)
        self.jobs = JobQueue(self.database, settings.max_jobs)
        self.leases = Leases(self.database, settings.job_lease, settings.job_attempts)
