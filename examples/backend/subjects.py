"""Which commit a delivery is about, and what that commit changes."""

from dataclasses import dataclass
from typing import Any

import forge

Body = dict[str, Any]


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
