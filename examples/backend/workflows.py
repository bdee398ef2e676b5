"""GitHub's workflows: which of a commit's files start, and their schedules."""

from contextlib import suppress

import forge
from decisions import MISTAKES, Connection, Decision
from psycopg.rows import DictRow
from psycopg.types.json import Json
from subjects import Body, Subject, default_branch

# An entry that is known keeps its `next_at`, which may be due.
SAVE_SCHEDULES = """
    INSERT INTO schedules (repository_id, path, cron, timezone, next_at, repository, sha, workflow)
    SELECT DISTINCT ON (cron, timezone)
           %(id)s, %(path)s, cron, timezone, next_at, %(repository)s, %(sha)s, %(workflow)s
    FROM legwork.schedules(%(workflow)s)
    ON CONFLICT (repository_id, path, cron, timezone) DO UPDATE
    SET repository = excluded.repository, sha = excluded.sha, workflow = excluded.workflow
"""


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


def start(
    db: Connection, repository: forge.Repository, delivery: DictRow, subject: Subject
) -> None:
    event, body = delivery["event"], delivery["body"]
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
        decision = Decision(db, delivery, subject, path)
        try:
            [answer] = db.execute(
                "SELECT matches, reason FROM legwork.triggered(%s, %s)",
                [workflow, Json(context | {"changes": subject.changes})],
            )
            if answer["matches"]:
                context["files"] = called_files(db, repository, subject.sha, workflow)
                decision.submit(answer["reason"], workflow, "github", context)
            else:
                decision.skip(answer["reason"])
        except MISTAKES as error:
            decision.refuse(error)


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
