"""Seeds the fuzzer: seed.py CORPUS FOLDER... reads the folders' workflows and JSON cases."""

import hashlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path


def texts(value: object, key: str = "") -> Iterator[tuple[str, str]]:
    """Each text in a JSON value, with the key that it stands under."""
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, list):
        for item in value:
            yield from texts(item, key)
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from texts(item, name)


def seeds(key: str, text: str) -> Iterator[tuple[str, str]]:
    """The targets that a text is a seed for, and as what."""
    if key == "expr":
        yield "github_expression", text
        if "fromjson('" in text.lower():
            yield "github_json", text.partition("'")[2].rpartition("'")[0]
    elif key == "workflow":
        dialect = "github" if "jobs:" in text else "gitlab"
        yield "yaml", text
        yield dialect, text
        if dialect == "github":
            yield "github_triggers", text
        for line in text.splitlines():
            if "cron:" in line:
                yield "github_cron", line.partition(":")[2].strip(" '\"")
            elif "**" in line:
                yield "github_pattern", line.strip(" -'\"")
            if "regexp:" in line or "=~" in line:
                yield (
                    "gitlab_regexp",
                    line.replace("=~", ":").rpartition(": ")[2].strip(" '/"),
                )
            if "if:" in line or "${{" in line:
                yield f"{dialect}_expression", line.partition(":")[2].strip(" '")


def read(file: Path) -> Iterator[tuple[str, str]]:
    if file.suffix == ".json":
        yield from texts(json.loads(file.read_bytes()))
    elif file.suffix in (".yml", ".yaml"):
        yield "workflow", file.read_text(errors="replace")


def main(corpus: Path, *folders: Path) -> None:
    for file in (path for folder in folders for path in folder.rglob("*.*")):
        for key, text in read(file):
            for target, seed in seeds(key, text):
                content = seed.encode(errors="replace")
                (corpus / target).mkdir(parents=True, exist_ok=True)
                name = hashlib.sha1(content).hexdigest()
                (corpus / target / name).write_bytes(content)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
