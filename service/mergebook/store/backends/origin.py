"""Tells a database from a restored copy of it, by what a backup does not carry over.

- A SQLite registry is in WAL mode, and a backup of it is not.
- A dump of PostgreSQL loses each table's OID and each row's transaction id, so one row spells its own out. Both outlast
  replication, pg_upgrade and VACUUM FULL.
- A point-in-time recovery starts a new timeline. So does a failover, which can lose the last commits just the same.
"""

from sqlalchemy import ColumnElement, Connection, exc, literal_column, select, update

from mergebook.store.schema import generation, origin

_BIRTHPLACE: ColumnElement[str] = literal_column("tableoid || '/' || xmin")


def adopt(connection: Connection) -> bool:
    """Makes the database the original from now on. True if it was a restored copy."""
    if connection.dialect.name == "sqlite":  # `Sqlite.migrating` ends by setting the mode.
        return connection.exec_driver_sql("PRAGMA journal_mode").scalar() != "wal"
    noted_birthplace, noted_timeline, birthplace = connection.execute(select(origin, _BIRTHPLACE)).one()
    timeline = _timeline(connection) or noted_timeline
    if (birthplace, timeline) == (noted_birthplace, noted_timeline):
        return False
    connection.execute(select(generation).with_for_update())  # In a publisher's order, or the two could deadlock.
    # An update reads the id of the row's last writer, so only a second one can note our own.
    connection.execute(update(origin).values(timeline=timeline))
    connection.execute(update(origin).values(birthplace=_BIRTHPLACE))
    if noted_birthplace is None:  # The row is new.
        return False
    return birthplace != noted_birthplace or timeline > 1  # Only pg_upgrade goes back to the first timeline.


def _timeline(connection: Connection) -> int | None:
    """None on a standby, and on a hosted service that does not show its log."""
    try:
        with connection.begin_nested():
            log_file = connection.exec_driver_sql("SELECT pg_walfile_name(pg_current_wal_lsn())").scalar_one()
    except exc.DBAPIError as error:
        if error.connection_invalidated:
            raise
        return None
    return int(log_file[:8], 16)
