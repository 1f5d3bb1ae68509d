# needs: keys
export PRODUCTION_KEY=the-admin-key-of-production
env MERGEBOOK_ADMIN_KEY=$PRODUCTION_KEY mergebook serve --port 0 --workers 1 --trainers 0 --data-dir production \
  > production.out 2> production.log &
until grep -qs listening production.out; do kill -0 $!; sleep 0.1; done
export PRODUCTION_URL=$(grep -o 'http://[0-9.:]*' production.out)
