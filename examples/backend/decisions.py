"""What becomes of one file at one delivery: it is submitted, skipped or refused."""

import json
from dataclasses import dataclass
from urllib.parse import quote

import forge
import psycopg
from psycopg.rows import DictRow
from psycopg.types.json import Json
from subjects import Body, Subject

Connection = psycopg.Connection[DictRow]

# SQLSTATE 22023 and 54000, or a NUL in the text: the file's author must hear of these.
MISTAKES = (psycopg.DataError, psycopg.errors.ProgramLimitExceeded)

# The run and our row commit together, or neither does.
DECIDE = """
    INSERT INTO decisions (delivery, path, repository, sha, refused, reason, link, run)
    VALUES (%(delivery)s, %(path)s, %(repository)s, %(sha)s, %(refused)s, %(reason)s, %(link)s,
            CASE WHEN %(workflow)s::text IS NOT NULL THEN
                legwork.submit(%(repository)s, %(workflow)s, %(dialect)s, %(context)s, hold => %(hold)s,
                               request => %(delivery)s::text || ' ' || %(path)s::text)
            END)
    ON CONFLICT DO NOTHING
"""


@dataclass
class Decision:
    db: Connection
    delivery: DictRow
    subject: Subject
    path: str

    def submit(self, reason: str, workflow: str, dialect: str, context: Body) -> None:
        self.save(reason, workflow=workflow, dialect=dialect, context=Json(context))

    def skip(self, reason: str) -> None:
        self.save(reason)

    def refuse(self, error: Exception) -> None:
        self.save(message_of(error), refused=True, link=self.first_mistake(error))
        commit = [self.delivery["repository"], self.subject.sha]
        self.db.execute("SELECT refresh_statuses(%s, %s)", commit)

    def first_mistake(self, error: Exception) -> str | None:
        """The forge's page for its line. The DETAIL lists the mistakes if the file is at fault."""
        detail = error.diag.message_detail if isinstance(error, psycopg.Error) else None
        if not detail or not detail.startswith("["):
            return None
        mistake = json.loads(detail)[0]
        path = mistake["file"] or self.path
        if ":" in path:
            return None  # It is in another repository.
        page = f"{self.delivery['repository']}/src/commit/{self.subject.sha}/{path}"
        return f"{forge.URL}/{quote(page)}#L{mistake['line'] or 1}"

    def save(self, reason: str, **columns: object) -> None:
        row = {
            "delivery": self.delivery["id"],
            "repository": self.delivery["repository"],
            "path": self.path,
            "sha": self.subject.sha,
            "hold": self.subject.foreign,
            "reason": reason,
            "refused": False,
        }
        unset = dict.fromkeys(["link", "workflow", "dialect", "context"])
        self.db.execute(DECIDE, unset | row | columns)


def message_of(error: Exception) -> str:
    primary = error.diag.message_primary if isinstance(error, psycopg.Error) else None
    return primary or str(error)
