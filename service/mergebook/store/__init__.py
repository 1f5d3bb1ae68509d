"""Everything that is stored. The only package that speaks SQL."""

from mergebook.settings import Settings
from mergebook.store import access
from mergebook.store.aliases import Aliases
from mergebook.store.audit import Audit
from mergebook.store.catalog import Catalog
from mergebook.store.database import Database
from mergebook.store.jobs import JobQueue
from mergebook.store.keys import Keys
from mergebook.store.leases import Leases
from mergebook.store.migrate import migrate
from mergebook.store.retiring import Retiring
from mergebook.store.usage import Usage
from mergebook.store.versions import Versions


class Store:
    """Opens the database and migrates it."""

    def __init__(self, settings: Settings) -> None:
        self.database = Database(settings)
        migrate(self.database)
        self.access = access
        self.versions = Versions(self.database)
        self.retiring = Retiring(self.database)
        self.catalog = Catalog(self.database)
        self.aliases = Aliases(self.database)
        self.keys = Keys(self.database, settings.data_dir / "revoked")
        self.usage = Usage(self.database)
        self.audit = Audit(self.database)
        self.jobs = JobQueue(self.database, settings.max_jobs)
        self.leases = Leases(self.database, settings.job_lease, settings.job_attempts)
        self.keys.revoke_again()

    def close(self) -> None:
        self.database.disconnect()
