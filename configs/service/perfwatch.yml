# A Flask application on gunicorn and SQLite. docs/services.md explains it.
# To try it, copy this folder into a new repository and `pip install flask gunicorn`.
build: python3 seed.py shop.db
benchmarks:
  api:
    # Each server starts with its own fresh copy of the database.
    serve: cp shop.db "$TMPDIR" && DATABASE="$TMPDIR/shop.db" gunicorn app:app --bind 127.0.0.1:{port}
    ready: /health
    timeout: 30s
    requests:
      - /orders
      - /sales
      - {name: create, method: POST, path: /orders, json: {customer: 7, cents: 1250}, status: 201}
  queries:
    command: python3 count_queries.py /orders
    format: number
    unit: queries
    deterministic: true
