"""All that the backend asks of Gitea or Forgejo: a repository's contents, and commit statuses."""

import json
import os
import re
import subprocess
from http.client import HTTPException
from pathlib import Path
from urllib.parse import quote
from urllib.request import Request, urlopen

URL = os.environ["FORGE_URL"].rstrip("/")
AUTHORIZATION = f"token {os.environ['FORGE_TOKEN']}"
MIRRORS = Path(os.environ.get("MIRRORS", "mirrors"))
WORKFLOW_FOLDERS = (".forgejo/workflows/", ".gitea/workflows/", ".github/workflows/")
LARGEST_FILE = 4 << 20

# In the environment, since other users of the machine can see a command's arguments.
GIT_SETTINGS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_CONFIG_COUNT": "1",
    "GIT_CONFIG_KEY_0": "http.extraHeader",
    "GIT_CONFIG_VALUE_0": f"Authorization: {AUTHORIZATION}",
}


class ForgeError(Exception):
    """The forge is away or has refused. A later try may work."""


class TooLarge(ValueError):
    """A file, or a number of files, is past one of the example's own limits."""


class Repository:
    """A local mirror. The API lists each commit's files, but only git compares two commits."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.url = f"{URL}/{quote(name)}.git"
        self.folder = MIRRORS / f"{quote(name, safe='')}.git"
        self.folder.mkdir(parents=True, exist_ok=True)
        self.git("init", "--bare")
        self.git(
            "fetch",
            "--prune",
            self.url,
            "+refs/heads/*:refs/heads/*",
            "+refs/tags/*:refs/tags/*",
        )

    def git(self, *arguments: str) -> str:
        command = ["git", f"--git-dir={self.folder}", *arguments]
        done = subprocess.run(
            command,
            env=os.environ | GIT_SETTINGS,
            capture_output=True,
            timeout=600,
            check=False,
        )
        if done.returncode:
            raise ForgeError(
                f"git {arguments[0]}: {done.stderr.decode(errors='replace').strip()}"
            )
        return done.stdout.decode(errors="replace")

    def find(self, revision: str) -> str | None:
        try:
            return self.git(
                "rev-parse", "--verify", "--end-of-options", revision
            ).strip()
        except ForgeError:
            return None

    def head(self) -> str:
        """The commit at the tip of the default branch."""
        return self.git("ls-remote", self.url, "HEAD").partition("\t")[0]

    def commit(self, revision: str) -> str:
        """The commit of a ref or an id. A push gives the id of an annotated tag, which is no commit."""
        if re.fullmatch("[0-9a-f]{40,64}", revision) and not self.find(
            revision + "^{commit}"
        ):
            # A fork's commits are on no branch, and nor are those that were pushed over.
            self.git("fetch", self.url, revision)
        if sha := self.find(revision + "^{commit}"):
            return sha
        raise LookupError(f"{self.url} has no {revision}")

    def read(self, sha: str, path: str) -> str | None:
        if not (blob := self.find(f"{sha}:{path}")) or not self.find(blob + "^{blob}"):
            return None
        if int(self.git("cat-file", "-s", blob)) > LARGEST_FILE:
            raise TooLarge(f"{path} is larger than {LARGEST_FILE} bytes")
        return self.git("cat-file", "blob", blob)

    def paths(self, sha: str) -> list[str]:
        return self.git("ls-tree", "-r", "-z", "--name-only", sha).split("\0")[:-1]

    def workflows(self, sha: str) -> dict[str, str]:
        """The text of each file, by its path, from the first folder that has any."""
        for folder in WORKFLOW_FOLDERS:
            paths = self.git("ls-tree", "-z", "--name-only", sha, folder).split("\0")
            paths = [path for path in paths if path.endswith((".yml", ".yaml"))]
            if files := {
                path: text for path in paths if (text := self.read(sha, path))
            }:
                return files
        return {}

    def changes(
        self, base: str, sha: str, *, from_merge_base: bool
    ) -> list[str] | None:
        """The paths that differ, with both names of a moved file. None if git cannot tell."""
        try:
            between = self.commit(base) + ("..." if from_merge_base else "..") + sha
            return self.git("diff", "-z", "--name-only", "--no-renames", between).split(
                "\0"
            )[:-1]
        except (ForgeError, LookupError):
            return None

    def message(self, sha: str) -> str:
        return self.git("log", "-1", "--format=%B", sha)


def post_status(
    repository: str, sha: str, name: str, state: str, description: str, link: str | None
) -> None:
    url = f"{URL}/api/v1/repos/{quote(repository)}/statuses/{sha}"
    status = {"context": name, "state": state, "description": description}
    body = json.dumps(status | {"target_url": link or ""})
    headers = {"Authorization": AUTHORIZATION, "Content-Type": "application/json"}
    try:
        urlopen(Request(url, body.encode(), headers), timeout=30).close()
    except (OSError, HTTPException) as error:
        raise ForgeError(f"{url}: {error}") from error
