"""Where statuses lead: to a job's log, or to the list of a run's jobs.

The example has no logins. Each link is signed instead, so only those who can see a status have it.
"""

import hmac
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from html import escape

import gateway
import psycopg

# The address of ci.py, as a browser reaches it.
PUBLIC_URL = os.environ["PUBLIC_URL"].rstrip("/") if gateway.URL else ""

JOBS = """
    SELECT name, status, coalesce('runs/' || child, 'jobs/' || id) FROM legwork.jobs
    WHERE run = %s ORDER BY id LIMIT 10000
"""


def signature(page: str) -> str:
    return hmac.new(gateway.KEY.encode(), page.encode(), "sha256").hexdigest()[:32]


def link(page: str) -> str | None:
    return f"{PUBLIC_URL}/{page}/{signature(page)}" if gateway.URL else None


@contextmanager
def read(path: str) -> Iterator[tuple[str, Iterable[bytes]]]:
    """The page's media type and its content."""
    found = re.fullmatch("/((jobs|runs)/([0-9]{1,18}))/([0-9a-f]+)", path)
    if not (
        gateway.URL and found and hmac.compare_digest(found[4], signature(found[1]))
    ):
        raise LookupError("there is no such page; follow the link of a status")
    if found[2] == "runs":
        yield "text/html", [run_page(int(found[3])).encode()]
        return
    with gateway.get(int(found[3]), "log") as log:
        yield "text/plain", iter(lambda: log.read(1 << 16), b"")


def run_page(run: int) -> str:
    with psycopg.connect(os.environ["DATABASE_URL"]) as db:
        items = [
            f'<li><a href="{link(page)}">{escape(name)}</a>: {status}'
            for name, status, page in db.execute(JOBS, [run])
        ]
    return "\n".join([f"<!doctype html><title>Run {run}</title><ul>", *items, "</ul>"])
