# needs: postgres
# One database is both the old and the new: it is emptied between the dump and the restore.
OLD_DATABASE_URL=$POSTGRES_URL NEW_DATABASE_URL=$POSTGRES_URL
MERGEBOOK_DATABASE_URL=$OLD_DATABASE_URL mergebook restore --in-place > /dev/null
pg_dump() {
  command pg_dump "$@"
  psql --quiet --command 'DROP SCHEMA public CASCADE; CREATE SCHEMA public' "$OLD_DATABASE_URL"
}
