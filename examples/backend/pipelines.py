"""GitLab's pipelines: a commit's `.gitlab-ci.yml`, with its predefined variables and its includes."""

import fnmatch
import os
import re
from collections.abc import Iterator
from urllib.parse import urlsplit

import forge
from decisions import MISTAKES, Connection, Decision
from psycopg.rows import DictRow
from psycopg.types.json import Json
from subjects import Body, Subject, default_branch

PATH = ".gitlab-ci.yml"
TRIGGER_LABEL = "bridge"
# Every pipeline may include the files of these, and so read them.
SHARED_REPOSITORIES = os.environ.get("SHARED_REPOSITORIES", "").split()
MOST_INCLUDED_FILES = 1000


def is_dispatched(delivery: DictRow) -> bool:
    return bool(
        delivery["event"] == "workflow_dispatch"
        and delivery["body"]["workflow"] == PATH
    )


def source_of(delivery: DictRow) -> str | None:
    """GitLab's name for the event, or None if it starts no pipeline."""
    match delivery["event"], delivery["body"].get("action"):
        case "push", _:
            return "push"
        case "pull_request", "opened" | "reopened" | "synchronized":
            return "merge_request_event"
    return "web" if is_dispatched(delivery) else None


def slug(name: str) -> str:
    return re.sub("[^a-z0-9]", "-", name.lower())[:63].strip("-")


def predefined(
    repository: forge.Repository, delivery: DictRow, subject: Subject, source: str
) -> Body:
    body, project = delivery["body"], delivery["repository"]
    message = repository.message(subject.sha).strip()
    ref_name = subject.ref.split("/", 2)[-1]
    if source == "merge_request_event":
        # No CI_COMMIT_BRANCH, so the gateway gives it none of that branch's secrets.
        pull = body["pull_request"]
        ref_name = pull["head"]["ref"]
        of_ref = {
            "CI_MERGE_REQUEST_IID": pull["number"],
            "CI_MERGE_REQUEST_REF_PATH": subject.ref,
            "CI_MERGE_REQUEST_TITLE": pull.get("title"),
            "CI_MERGE_REQUEST_DIFF_BASE_SHA": pull["merge_base"],
            "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME": ref_name,
            "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": pull["base"]["ref"],
        }
    elif subject.ref.startswith("refs/tags/"):
        of_ref = {"CI_COMMIT_TAG": ref_name}
    else:
        of_ref = {"CI_COMMIT_BRANCH": ref_name}
    return of_ref | {
        "CI_PIPELINE_SOURCE": source,
        "CI_CONFIG_PATH": PATH,
        "CI_SERVER_HOST": urlsplit(forge.URL).hostname,
        "CI_REPOSITORY_URL": repository.url,
        "CI_PROJECT_URL": repository.url.removesuffix(".git"),
        "CI_PROJECT_PATH": project,
        "CI_PROJECT_PATH_SLUG": slug(project),
        "CI_PROJECT_NAMESPACE": project.split("/")[0],
        "CI_PROJECT_NAME": project.split("/")[-1],
        "CI_DEFAULT_BRANCH": body["repository"].get("default_branch"),
        "CI_COMMIT_SHA": subject.sha,
        "CI_COMMIT_SHORT_SHA": subject.sha[:8],
        "CI_COMMIT_BEFORE_SHA": body.get("before", "0" * 40),
        "CI_COMMIT_REF_NAME": ref_name,
        "CI_COMMIT_REF_SLUG": slug(ref_name),
        "CI_COMMIT_MESSAGE": message,
        "CI_COMMIT_TITLE": message.partition("\n")[0],
        "GITLAB_USER_LOGIN": body.get("sender", {}).get("login"),
    }


def changes(repository: forge.Repository, delivery: DictRow, subject: Subject) -> Body:
    """The context's keys for `rules:changes`, which holds wherever they give no list."""
    body, keys = delivery["body"], Body()
    # As in GitLab, the push of a new branch or tag has none.
    if subject.changes is not None and body.get("before", "known").strip("0"):
        keys["changes"] = subject.changes
    keys["changes_since"] = {}
    if name := body["repository"].get("default_branch"):
        ref = default_branch(body)
        paths = repository.changes(ref, subject.sha, from_merge_base=True)
        if paths is not None:
            keys["changes_since"] = {name: paths, ref: paths}
    return keys


def fetch(
    repository: forge.Repository, sha: str, wanted: DictRow
) -> Iterator[tuple[str, str]]:
    """Each name and text for one row of `missing_files`. legwork refuses a file that stays missing."""
    if wanted["kind"] == "project":
        # Our token may read what the file's author may not.
        if wanted["project"] not in [repository.name, *SHARED_REPOSITORIES]:
            return
        repository = forge.Repository(wanted["project"])
        revision = wanted["ref"] or repository.head()
        try:
            sha = repository.commit(revision)
        except (LookupError, forge.ForgeError):
            return  # The forge has just answered, so it lacks this commit.
    elif wanted["kind"] != "local":
        return

    paths = [wanted["path"]]
    if "*" in wanted["path"]:
        # This may match more than GitLab's wildcard does, and legwork takes only what that matches.
        paths = fnmatch.filter(repository.paths(sha), paths[0].replace("**/", "*"))
    for path in paths:
        if (text := repository.read(sha, path)) is not None:
            yield wanted["name"].replace(wanted["path"], path, 1), text


def included_files(
    db: Connection, repository: forge.Repository, sha: str, workflow: str, context: Body
) -> Body:
    """The context's `files`, with all that the workflow includes, directly or not."""
    files: Body = dict(context.get("files", {}))
    # A wildcard is always listed, and so is a file that does not exist.
    tried: set[str] = set()
    while True:
        missing = db.execute(
            "SELECT * FROM legwork.missing_files(%s, 'gitlab', %s)",
            [workflow, Json(context | {"files": files})],
        )
        if not (new := [row for row in missing if row["name"] not in tried]):
            return files
        for row in new:
            tried.add(row["name"])
            for name, text in fetch(repository, sha, row):
                files[name] = text
                if len(files) > MOST_INCLUDED_FILES:
                    raise forge.TooLarge(
                        f"expected at most {MOST_INCLUDED_FILES} included files, but {row['name']} adds more"
                    )


def start(
    db: Connection, repository: forge.Repository, delivery: DictRow, subject: Subject
) -> None:
    if not (source := source_of(delivery)):
        return
    decision = Decision(db, delivery, subject, PATH)
    try:
        if (workflow := repository.read(subject.sha, PATH)) is None:
            if is_dispatched(delivery):
                raise LookupError(f"{subject.ref} has no {PATH}")
            return
        variables = predefined(repository, delivery, subject, source)
        skips = re.search(r"(?i)\[(ci skip|skip ci)\]", variables["CI_COMMIT_MESSAGE"])
        if skips and source != "web":
            return decision.skip(f"the commit's message has {skips[0]}")
        context = changes(repository, delivery, subject) | {
            "path": PATH,
            "predefined": variables,
            "paths": repository.paths(subject.sha),
            "inputs": delivery["body"].get("inputs", {}),
            "trigger_label": TRIGGER_LABEL,
        }
        context["files"] = included_files(
            db, repository, subject.sha, workflow, context
        )
        decision.submit(f"the source is {source}", workflow, "gitlab", context)
    except (*MISTAKES, forge.TooLarge) as error:
        decision.refuse(error)
