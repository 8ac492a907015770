"""A private PostgreSQL on loopback, which asks for passwords."""

import glob
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager

import psycopg

PASSWORD = "s3cret"
# Debian keeps the server's programs off PATH.
_SEARCHED = os.pathsep.join([os.environ["PATH"], *glob.glob("/usr/lib/postgresql/*/bin")])
INITDB, PG_CTL = (shutil.which(name, path=_SEARCHED) for name in ("initdb", "pg_ctl"))


class Server:
    def __init__(self, folder, port):
        self._folder, self.port = folder, port

    def url(self, database, role="shop"):
        return f"postgres://{role}:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def sql(self, statement, database="postgres"):
        place = {"host": self._folder, "port": self.port, "dbname": database}
        with psycopg.connect(**place, user="postgres", autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def databases(self):
        """With their numbers, which show if one was dropped and made again."""
        return dict(self.sql("SELECT datname, oid FROM pg_database"))


@contextmanager
def running_server():
    # It refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:

        def run(program, *arguments):
            subprocess.run([program, "-D", "data", *arguments], cwd=folder, user=user, check=True)

        if user:
            shutil.chown(folder, user)
        run(INITDB, "-N", "-E", "UTF8", "-U", "postgres", "--auth=trust", "--auth-host=password")
        options = f"-p {port} -k {folder} -c listen_addresses=127.0.0.1 -c fsync=off"
        run(PG_CTL, "--wait", "--log=log", "-o", options, "start")
        try:
            yield Server(folder, port)
        finally:
            run(PG_CTL, "--mode=immediate", "stop")
