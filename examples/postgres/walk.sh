#!/usr/bin/env bash
# From a PostgreSQL table to a materialized view of it, and on to a Parquet file.
#
# It needs psql, a running `whitewater dev`, and a scratch database whose server has wal_level = logical:
#
#   examples/postgres/walk.sh postgres://postgres@localhost/scratch
set -euo pipefail
url=${1:?give the URL of a scratch database}
sql() { psql -Xq -v ON_ERROR_STOP=1 -c "$1" "$url"; }

# Waits until the view's row for a city has a total, and then shows the view.
show_when() {
  for _ in $(seq 150); do
    if [[ $(wwctl store get walk.by_city "$1" 2>/dev/null) == *"$2"* ]]; then
      wwctl export - --store walk.by_city --format csv
      return
    fi
    sleep 0.2
  done
  echo "the total of $1 has not become $2" >&2
  return 1
}

echo "1. A table, and a source that follows it into the Feed walk.orders"
sql "CREATE TABLE orders (id int PRIMARY KEY, city text, total numeric(8, 2));
     INSERT INTO orders VALUES (1, 'Oslo', 120.50), (2, 'Oslo', 19.99), (3, 'Bergen', 75)"
wwctl -e 'CREATE DOMAIN walk; CREATE FEED walk.orders' >/dev/null
wwctl source postgres --url "$url" --table public.orders --domain walk &
source=$!
trap 'kill $source; wait $source' EXIT # it then prints how to drop its slot

echo "2. A store that equals the table, and a view of that"
wwctl -e 'DEFINE STATESTORE walk.orders_now FROM FEED walk.orders;
  CREATE PIPE walk.by_city FROM STATESTORE walk.orders_now
    BY city = JSON city COMPUTE orders = COUNT, total = SUM JSON total' >/dev/null
show_when Oslo 140.49

echo "3. The view follows an update and a delete"
sql "DELETE FROM orders WHERE id = 1; UPDATE orders SET city = 'Bergen' WHERE id = 2"
show_when Bergen 94.99

echo "4. A file for pandas, DuckDB or a spreadsheet"
wwctl export by_city.parquet --store walk.by_city
