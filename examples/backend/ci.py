"""A small CI for Gitea and Forgejo: webhooks come in, and commit statuses go out.

Usage: ci.py HOST:PORT, with DATABASE_URL, FORGE_URL, FORGE_TOKEN and WEBHOOK_SECRET set. For the
logs and artifacts of GitLab's runner, also set GATEWAY_URL, GATEWAY_KEY and PUBLIC_URL. It ends
when it loses the database, and carries on where it was when restarted.
See docs/example-backend.md.
"""

import hmac
import json
import logging
import os
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import bridge
import forge
import gateway
import pages
import pipelines
import psycopg
import workflows
from decisions import Connection
from psycopg.rows import DictRow, dict_row
from psycopg.types.json import Json
from subjects import default_branch, subject_of

DATABASE_URL = os.environ["DATABASE_URL"]
WEBHOOK_SECRET = os.environ["WEBHOOK_SECRET"].encode()
LARGEST_BODY = 8 << 20
MOST_TRIES = 12

log = logging.getLogger("ci")

# Each repository's oldest, so that an older push cannot cancel the run of a newer one.
TAKE_DELIVERIES = """
    UPDATE deliveries SET tries = tries + 1, due_at = now() + 2 ^ tries * interval '1 s'
    WHERE due_at <= now() AND id IN (
        SELECT DISTINCT ON (repository) id FROM deliveries WHERE due_at IS NOT NULL
        ORDER BY repository, received_at)
    RETURNING *
"""

TAKE_STATUS = """
    UPDATE statuses SET tries = tries + 1, due_at = now() + 2 ^ least(tries, 10) * interval '1 s'
    WHERE (repository, sha, name) = (SELECT repository, sha, name FROM statuses_to_post ORDER BY due_at LIMIT 1)
    RETURNING repository, sha, name, state, description, link, page
"""


class Handler(BaseHTTPRequestHandler):
    timeout = 30

    def do_GET(self) -> None:
        try:
            with pages.read(self.path) as (kind, parts):
                self.begin(200, kind)
                self.wfile.writelines(parts)
        except LookupError as error:
            self.begin(404)
            self.wfile.write(str(error).encode())
        except (gateway.GatewayError, psycopg.Error):
            log.exception("a page was not read")
            self.begin(503)
            self.wfile.write(b"the gateway or the database is away; try again")

    def do_POST(self) -> None:
        """Only stores the delivery: the forge waits a few seconds, and never tries again."""
        try:
            status, answer = self.receive()
        except (KeyError, TypeError, ValueError, psycopg.DataError) as error:
            status, answer = (
                400,
                f"expected a repository's webhook as JSON, but: {error!r}",
            )
        except psycopg.Error:
            log.exception("a delivery was not stored")
            status, answer = 503, "the database is away; deliver this again"
        self.begin(status)
        self.wfile.write(answer.encode())

    def begin(self, status: int, kind: str = "text/plain") -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        # A log is whatever its job printed, so no browser may take it for HTML.
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()

    def receive(self) -> tuple[int, str]:
        length = int(self.headers["Content-Length"])
        if not 0 <= length <= LARGEST_BODY:
            return 413, f"expected a body of at most {LARGEST_BODY} bytes"
        content = self.rfile.read(length)
        signature = "sha256=" + hmac.new(WEBHOOK_SECRET, content, "sha256").hexdigest()
        if not hmac.compare_digest(
            signature, self.headers.get("X-Hub-Signature-256", "")
        ):
            return 401, "the signature does not match WEBHOOK_SECRET"

        delivery, event = (
            self.headers["X-GitHub-Delivery"],
            self.headers["X-GitHub-Event"],
        )
        if not delivery or not event:
            return 400, "expected the headers X-GitHub-Delivery and X-GitHub-Event"
        if event == "status":
            return 200, "ignored, or our own statuses would start runs without end"
        body = json.loads(content)
        # A busy backend would use a pool.
        with psycopg.connect(DATABASE_URL) as db:
            db.execute(
                """INSERT INTO deliveries (id, repository, event, body) VALUES (%s, %s, %s, %s)
                   ON CONFLICT DO NOTHING""",
                [delivery, body["repository"]["full_name"], event, Json(body)],
            )
        return 202, "stored"


def handle(db: Connection, delivery: DictRow) -> None:
    """Safe to repeat after a failure at any point."""
    event, body = delivery["event"], delivery["body"]
    if event == "push" and not body["after"].strip("0"):
        return  # It deleted its ref, so there is no commit to read.
    repository = forge.Repository(delivery["repository"])
    if event == "push" and body["ref"] == default_branch(body):
        workflows.save_schedules(db, repository, body)
    subject = subject_of(repository, event, body)
    if not pipelines.is_dispatched(delivery):
        workflows.start(db, repository, delivery, subject)
    pipelines.start(db, repository, delivery, subject)


def handle_deliveries(db: Connection) -> int:
    deliveries = db.execute(TAKE_DELIVERIES).fetchall()
    for delivery in deliveries:
        error, again = None, False
        try:
            handle(db, delivery)
        except Exception as failure:
            # Whatever is wrong with one delivery must not stop the others.
            log.exception("delivery %s failed", delivery["id"])
            passing = isinstance(failure, (forge.ForgeError, psycopg.OperationalError))
            error, again = str(failure), passing and delivery["tries"] < MOST_TRIES
        db.execute(
            "UPDATE deliveries SET error = %s, due_at = CASE WHEN %s THEN due_at END WHERE id = %s",
            [error, again, delivery["id"]],
        )
    return len(deliveries)


def post_statuses(db: Connection) -> None:
    """Marked after the post, so a crash may repeat a status but never drops one."""
    while status := db.execute(TAKE_STATUS).fetchone():
        if page := status.pop("page"):
            status["link"] = pages.link(page)
        try:
            forge.post_status(**status)
        except forge.ForgeError as error:
            log.warning("a status was not posted: %s", error)
            return
        db.execute(
            """UPDATE statuses SET due_at = NULL
               WHERE (repository, sha, name) = (%(repository)s, %(sha)s, %(name)s)""",
            status,
        )


def work() -> None:
    # A transaction left open while the forge answers would hold back the feed for every reader.
    with psycopg.connect(DATABASE_URL, autocommit=True, row_factory=dict_row) as db:
        # A second copy takes webhooks, and waits here to take over.
        while not db.execute(
            "SELECT WHERE pg_try_advisory_lock(hashtext('ci.py'))"
        ).rowcount:
            time.sleep(1)
        while True:
            db.execute("SELECT fire_schedules()")
            busy = handle_deliveries(db) + bridge.start_children(db)
            db.execute("SELECT follow_events()")
            post_statuses(db)
            if not busy:
                time.sleep(0.25)


if __name__ == "__main__":
    if len(sys.argv) != 2 or ":" not in sys.argv[1] or not WEBHOOK_SECRET:
        sys.exit(__doc__)
    logging.basicConfig(format="%(asctime)s %(message)s")
    host, port = sys.argv[1].rsplit(":", 1)
    server = ThreadingHTTPServer((host, int(port)), Handler)
    print(f"listening on http://{host}:{server.server_port}", flush=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    work()
