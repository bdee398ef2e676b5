"""Claims GitLab's trigger jobs, and starts their child pipelines."""

import json
import logging
import posixpath
from string import Template

import forge
import gateway
import pipelines
import psycopg
from decisions import MISTAKES, Connection, message_of
from psycopg.rows import DictRow
from psycopg.types.json import Json
from subjects import Body

log = logging.getLogger("bridge")

# It sends no heartbeat, so after a crash or an outage the job is offered again when its lease ends.
CLAIM = """
    SELECT * FROM legwork.claim('bridge', %(labels)s, requires => %(labels)s, lease => '2 min')
"""

# The child and our row commit together. If the trigger job was re-run, the new child takes the
# statuses of the old one, so that none of them stays red for a job that is gone.
START_CHILD = """
    WITH child AS (
        INSERT INTO decisions (delivery, path, repository, sha, refused, reason, run)
        VALUES (%(delivery)s, %(path)s, %(repository)s, %(sha)s, false, 'its trigger job started it',
                legwork.start_child(%(token)s, %(workflow)s, %(context)s))
        ON CONFLICT (delivery, path) DO UPDATE SET run = excluded.run
        RETURNING run)
    UPDATE statuses SET run = child.run FROM child, decisions old
    WHERE (old.delivery, old.path) = (%(delivery)s, %(path)s)
      AND (statuses.repository, statuses.sha, statuses.run) = (old.repository, old.sha, old.run)
"""


def includes_of(job: DictRow) -> list[Body]:
    """Each as a mapping, with the variables in its texts expanded."""
    trigger = job["payload"]["definition"].get("trigger")
    if not isinstance(trigger, dict) or "include" not in trigger:
        raise ValueError(
            "expected trigger:include; this CI starts only child pipelines"
        )
    written, includes = trigger["include"], []
    for include in written if isinstance(written, list) else [written]:
        pairs = include.items() if isinstance(include, dict) else [("local", include)]
        includes.append({key: expand(value, job) for key, value in pairs})
    return includes


def expand(value: object, job: DictRow) -> object:
    variables = job["payload"]["variables"]
    return (
        Template(value).safe_substitute(variables) if isinstance(value, str) else value
    )


def generated_file(db: Connection, run: int, include: Body) -> str:
    name = str(include.get("job", ""))
    sql = "SELECT id FROM legwork.jobs WHERE run = %s AND name = %s"
    if not (maker := db.execute(sql, [run, name]).fetchone()):
        raise LookupError(
            f"include:job must name a job of this pipeline; found {name!r}"
        )
    path = posixpath.normpath(str(include["artifact"])).lstrip("/")
    try:
        return gateway.artifact(maker["id"], path)
    except LookupError as error:
        raise LookupError(f"the artifacts of {name} have no {path}: {error}") from error


def start_child(db: Connection, job: DictRow) -> None:
    includes, files = includes_of(job), {}
    for number, include in enumerate(includes, 1):
        if "artifact" in include:
            name = f".generated/{number}.yml"
            files[name] = generated_file(db, job["run"], include)
            del include["artifact"], include["job"]
            include["local"] = name
    # As in GitLab, the child's own file only includes the others. JSON is YAML.
    workflow = json.dumps({"include": includes}, ensure_ascii=False)

    sql = "SELECT * FROM decisions d, legwork.submission(d.run) WHERE d.run = %s"
    if not (parent := db.execute(sql, [job["run"]]).fetchone()):
        raise LookupError(f"this CI did not start run {job['run']}")
    # `start_child` passes the parent's context on, but `missing_files` knows nothing of a parent.
    inherited = ("paths", "changes", "changes_since")
    asked = {key: it for key, it in parent["context"].items() if key in inherited}
    variables = job["payload"]["variables"] | {"CI_PIPELINE_SOURCE": "parent_pipeline"}
    asked |= {"predefined": variables, "files": files}
    repository = forge.Repository(parent["repository"])
    files = pipelines.included_files(db, repository, parent["sha"], workflow, asked)

    path = f"{parent['path']} / {job['name']}"
    child = {"path": path, "token": job["token"], "workflow": workflow}
    context = Json({"path": path, "files": files})
    db.execute(START_CHILD, parent | child | {"context": context})


def start_children(db: Connection) -> int:
    jobs = db.execute(CLAIM, {"labels": [pipelines.TRIGGER_LABEL]}).fetchall()
    for job in jobs:
        try:
            start_child(db, job)
        except Exception as error:
            # Whatever is wrong with one job must not stop the others.
            log.exception("job %s started no child", job["job"])
            passing = (forge.ForgeError, gateway.GatewayError, psycopg.OperationalError)
            if isinstance(error, MISTAKES) or not isinstance(error, passing):
                db.execute(
                    "SELECT legwork.complete(%s, 'failure', message => %s)",
                    [job["token"], message_of(error).replace("\0", "")[:1000]],
                )
    return len(jobs)
