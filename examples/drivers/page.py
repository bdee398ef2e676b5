"""With psycopg: submits a pipeline, runs its Linux jobs, and prints its page as JSON.

    DATABASE_URL=postgres://... python page.py pipeline.yml

It works as a backend's own test would, in one transaction that it rolls back.
"""

import json
import os
import sys
from datetime import timedelta
from pathlib import Path

import psycopg
from psycopg.rows import DictRow, dict_row
from psycopg.types.json import Json, Jsonb

Connection = psycopg.Connection[DictRow]
PROJECT = "acme/web"


def claim(db: Connection, projects: list[str] | None) -> DictRow | None:
    # For legwork, NULL is every project. `coalesce` makes a missing list mean none.
    return db.execute(
        """SELECT job, token FROM legwork.claim(
               'runner-1', %s::text[], projects => coalesce(%s::text[], '{}'), lease => %s)""",
        [["linux"], projects, timedelta(seconds=60)],
    ).fetchone()


def work(db: Connection) -> None:
    # The first machine fails to boot, so its job is handed back.
    if job := claim(db, [PROJECT]):
        db.execute("SELECT legwork.release(%s)", [job["token"]])
    while job := claim(db, [PROJECT]):
        db.execute("SELECT legwork.heartbeat(%s)", [job["token"]])
        db.execute(
            "SELECT legwork.complete(%s, 'success', %s, %s::int)",
            [job["token"], Jsonb({"log": "ok"}), 0],
        )


def page(db: Connection, run: int) -> dict[str, list[DictRow]]:
    queries = {
        "run": "SELECT r.number, r.status FROM legwork.runs r WHERE r.id = %s",
        "jobs": """SELECT j.name, j.status, j.attempt, j.stage, j.stage_index, j.needs,
                          j.environment, j.waits_for, j.due_at, j.matrix, j.outputs
                   FROM legwork.jobs j WHERE j.run = %s ORDER BY j.stage_index, j.id""",
        "submission": "SELECT dialect, workflow, context FROM legwork.submission(%s)",
        "events": """SELECT kind FROM legwork.events(
                         runs => ARRAY[%s::bigint], unsettled => true)""",
    }
    return {
        name: db.execute(query, [run]).fetchall() for name, query in queries.items()
    }


def main() -> None:
    db = psycopg.connect(os.environ["DATABASE_URL"], row_factory=dict_row)
    with db, db.transaction(force_rollback=True):
        context = {"variables": {"REGION": "eu", "CI_PIPELINE_ID": 5}}
        [submitted] = db.execute(
            "SELECT legwork.submit(%s, %s, 'gitlab', %s, priority => %s::int) AS run",
            [PROJECT, Path(sys.argv[1]).read_text(), Json(context), None],
        )
        work(db)
        print(json.dumps(page(db, submitted["run"]), default=str))


if __name__ == "__main__":
    main()
