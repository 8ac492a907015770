"""Prints the number of SQL statements behind the path that is given as the argument."""

import sys

from app import app, db

statements = []
db.set_trace_callback(statements.append)
answer = app.test_client().get(sys.argv[1])
if answer.status_code != 200:
    sys.exit(f"{sys.argv[1]} answered {answer.status}")
print(len(statements))
