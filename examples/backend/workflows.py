"""From a delivery to its runs: which commit it is about, and which of that commit's files start."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import forge
import psycopg
from psycopg.rows import DictRow
from psycopg.types.json import Json

Body = dict[str, Any]
Connection = psycopg.Connection[DictRow]

# SQLSTATE 22023 and 54000, or a NUL in the text: the file's author must hear of these.
MISTAKES = (psycopg.DataError, psycopg.errors.ProgramLimitExceeded)

# The run and our row commit together, or neither does.
DECIDE = """
    INSERT INTO decisions (delivery, path, repository, sha, refused, reason, run)
    VALUES (%(delivery)s, %(path)s, %(repository)s, %(sha)s, %(refused)s, %(reason)s,
            CASE WHEN %(matches)s THEN
                legwork.submit(%(repository)s, %(workflow)s, context => %(context)s, hold => %(hold)s,
                               request => %(delivery)s::text || ' ' || %(path)s::text)
            END)
    ON CONFLICT DO NOTHING
"""

# An entry that is known keeps its `next_at`, which may be due.
SAVE_SCHEDULES = """
    INSERT INTO schedules (repository_id, path, cron, timezone, next_at, repository, sha, workflow)
    SELECT DISTINCT ON (cron, timezone)
           %(id)s, %(path)s, cron, timezone, next_at, %(repository)s, %(sha)s, %(workflow)s
    FROM legwork.schedules(%(workflow)s)
    ON CONFLICT (repository_id, path, cron, timezone) DO UPDATE
    SET repository = excluded.repository, sha = excluded.sha, workflow = excluded.workflow
"""


@dataclass
class Subject:
    """The commit that an event is about."""

    ref: str
    sha: str
    changes: list[str] | None = None
    # Whether it comes from somebody who may not push to the repository.
    foreign: bool = False


def default_branch(body: Body) -> str:
    return f"refs/heads/{body['repository']['default_branch']}"


def subject_of(repository: forge.Repository, event: str, body: Body) -> Subject:
    if event == "push":
        ref, sha = body["ref"], repository.commit(body["after"])
        if body["before"].strip("0"):
            return Subject(
                ref, sha, repository.changes(body["before"], sha, from_merge_base=False)
            )
        if ref == default_branch(body):
            return Subject(ref, sha)
        return Subject(
            ref,
            sha,
            repository.changes(default_branch(body), sha, from_merge_base=True),
        )

    if event.startswith("pull_request"):
        pull = body["pull_request"]
        head, base = pull["head"], pull["base"]
        sha = repository.commit(head["sha"])
        changes = repository.changes(
            pull["merge_base"] or base["sha"], sha, from_merge_base=True
        )
        if pull["merged"] and body["action"] == "closed":
            merge = repository.commit(pull["merge_commit_sha"])
            return Subject(f"refs/heads/{base['ref']}", merge, changes)
        # Any reader may open a pull request with no fork, by a push to refs/for/BRANCH.
        foreign = head["repo_id"] != base["repo_id"] or head["ref"].startswith(
            "refs/pull/"
        )
        return Subject(f"refs/pull/{pull['number']}/head", sha, changes, foreign)

    if event == "workflow_dispatch":
        ref = (
            body["ref"]
            if body["ref"].startswith("refs/")
            else f"refs/heads/{body['ref']}"
        )
    elif event == "create":
        ref = f"refs/{'tags' if body['ref_type'] == 'tag' else 'heads'}/{body['ref']}"
    elif event == "release":
        ref = f"refs/tags/{body['release']['tag_name']}"
    else:
        ref = default_branch(body)
    return Subject(ref, repository.commit(ref))


def github_context(delivery: DictRow, subject: Subject) -> Body:
    body = delivery["body"]
    pull = (
        body["pull_request"] if delivery["event"].startswith("pull_request") else None
    )
    return {
        "event_name": delivery["event"],
        "event": body,
        "server_url": forge.URL,
        "api_url": f"{forge.URL}/api/v1",
        "repository": delivery["repository"],
        "repository_owner": delivery["repository"].split("/")[0],
        "actor": body.get("sender", {}).get("login", ""),
        "sha": subject.sha,
        "ref": subject.ref,
        "ref_name": subject.ref.split("/", 2)[-1],
        "ref_type": "tag" if subject.ref.startswith("refs/tags/") else "branch",
        "base_ref": pull["base"]["ref"] if pull else "",
        "head_ref": pull["head"]["ref"] if pull else "",
    }


def called_files(
    db: Connection, repository: forge.Repository, sha: str, workflow: str
) -> Body:
    """Only the repository's own, since our token may read what the file's author may not."""
    files: Body = {}
    while True:
        sql = "SELECT legwork.needed_files(%s, context => %s) AS name"
        names = [
            row["name"] for row in db.execute(sql, [workflow, Json({"files": files})])
        ]
        found = {name: text for name in names if (text := repository.read(sha, name))}
        if found.keys() <= files.keys():
            return files
        files |= found


def start_runs(db: Connection, repository: forge.Repository, delivery: DictRow) -> None:
    event, body = delivery["event"], delivery["body"]
    subject = subject_of(repository, event, body)
    if event == "pull_request":
        # `triggered` looks here for [skip ci].
        body["head_commit"] = {"message": repository.message(subject.sha)}
    workflows = repository.workflows(subject.sha)
    if event in ("schedule", "workflow_dispatch"):
        if body["workflow"] not in workflows:
            raise LookupError(f"{subject.ref} has no workflow {body['workflow']}")
        workflows = {body["workflow"]: workflows[body["workflow"]]}

    for path, workflow in workflows.items():
        context: Body = {"github": github_context(delivery, subject), "path": path}
        row = {
            "delivery": delivery["id"],
            "repository": delivery["repository"],
            "path": path,
        }
        row |= {"sha": subject.sha, "hold": subject.foreign}
        try:
            [answer] = db.execute(
                "SELECT matches, reason FROM legwork.triggered(%s, %s)",
                [workflow, Json(context | {"changes": subject.changes})],
            )
            if answer["matches"]:
                context["files"] = called_files(db, repository, subject.sha, workflow)
            submission = {
                "workflow": workflow,
                "context": Json(context),
                "refused": False,
            }
            db.execute(DECIDE, row | answer | submission)
        except MISTAKES as error:
            refusal = {
                "matches": False,
                "refused": True,
                "workflow": None,
                "context": None,
            }
            db.execute(
                DECIDE,
                row | refusal | {"reason": error.diag.message_primary or str(error)},
            )
            db.execute("SELECT refresh_statuses(%(repository)s, %(sha)s)", row)


def save_schedules(db: Connection, repository: forge.Repository, body: Body) -> None:
    """From the branch as it is now, since webhooks can arrive out of order."""
    sha = repository.commit(default_branch(body))
    row = {
        "id": body["repository"]["id"],
        "repository": Json(body["repository"]),
        "sha": sha,
    }
    for path, workflow in repository.workflows(sha).items():
        with suppress(*MISTAKES):
            db.execute(SAVE_SCHEDULES, row | {"path": path, "workflow": workflow})
    db.execute(
        "DELETE FROM schedules WHERE repository_id = %(id)s AND sha <> %(sha)s", row
    )


def handle(db: Connection, delivery: DictRow) -> None:
    """Safe to repeat after a failure at any point."""
    event, body = delivery["event"], delivery["body"]
    if event == "push" and not body["after"].strip("0"):
        return  # It deleted its ref, so there is no commit to read.
    repository = forge.Repository(delivery["repository"])
    if event == "push" and body["ref"] == default_branch(body):
        save_schedules(db, repository, body)
    start_runs(db, repository, delivery)
