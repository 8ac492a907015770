"""Makes the database that is named as the argument, with the same rows every time."""

import random
import sqlite3
import sys

chance = random.Random(1)
with sqlite3.connect(sys.argv[1]) as db:
    db.execute("CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT)")
    db.execute("CREATE TABLE orders (id INTEGER PRIMARY KEY, customer INTEGER, cents INTEGER)")
    db.executemany("INSERT INTO customers VALUES (?, ?)", ((n, f"No. {n}") for n in range(200)))
    db.executemany(
        "INSERT INTO orders (customer, cents) VALUES (?, ?)",
        ((chance.randrange(200), chance.randrange(10_000)) for _ in range(8000)),
    )
