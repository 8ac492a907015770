"""A small shop."""

import os
import sqlite3

from flask import Flask, request

app = Flask(__name__)
db = sqlite3.connect(os.environ.get("DATABASE", "shop.db"), isolation_level=None)
db.row_factory = sqlite3.Row
db.execute("PRAGMA synchronous = OFF")


@app.get("/health")
def health():
    return "ok"


@app.get("/orders")
def latest_orders():
    rows = db.execute(
        "SELECT orders.*, name FROM orders JOIN customers ON customers.id = customer "
        "ORDER BY orders.id DESC LIMIT 600"
    )
    return [dict(row) for row in rows]


@app.get("/sales")
def best_customers():
    rows = db.execute(
        "SELECT customer, sum(cents) AS cents FROM orders GROUP BY customer "
        "ORDER BY 2 DESC LIMIT 20"
    )
    return [dict(row) for row in rows]


@app.post("/orders")
def create_order():
    order = request.get_json()
    added = db.execute("INSERT INTO orders (customer, cents) VALUES (:customer, :cents)", order)
    above = db.execute(
        "SELECT count(*) FROM (SELECT 1 FROM orders GROUP BY customer HAVING max(cents) > :cents)",
        order,
    )
    return {"id": added.lastrowid, "customers_above": above.fetchone()[0]}, 201
