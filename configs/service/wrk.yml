# The same application under load from wrk: perfwatch check --config wrk.yml
build: python3 seed.py shop.db
benchmarks:
  load:
    serve: gunicorn app:app --bind 127.0.0.1:{port}
    ready: /health
    command: wrk --threads 1 --connections 4 --duration 1s --script median.lua {url}/orders
    format: number
    unit: us
