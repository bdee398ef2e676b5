"""All that the backend asks of legwork-gitlab: a job's log, and one file of its artifacts."""

import os
import shutil
import zipfile
from http.client import HTTPException, HTTPResponse
from tempfile import TemporaryFile
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import forge

URL = os.environ.get("GATEWAY_URL", "").rstrip("/")
# From `add_client`.
KEY = os.environ["GATEWAY_KEY"] if URL else ""


class GatewayError(Exception):
    """The gateway is away or has refused. A later try may work."""


def get(job: int, what: str) -> HTTPResponse:
    if not URL:
        raise LookupError("GATEWAY_URL is unset")
    url = f"{URL}/v1/jobs/{job}/{what}"
    # One who asks as a browser does gets a log without its terminal codes.
    headers = {"Authorization": f"Bearer {KEY}", "Accept": "text/html, */*"}
    try:
        response: HTTPResponse = urlopen(Request(url, headers=headers), timeout=30)
    except (OSError, HTTPException) as error:
        # 409 is a job that has not started.
        if isinstance(error, HTTPError) and error.code in (404, 409):
            raise LookupError(f"job {job} has no {what}") from error
        raise GatewayError(f"{url}: {error}") from error
    return response


def artifact(job: int, path: str) -> str:
    """The job made the archive, so only this one file is unpacked, and only up to a limit."""
    with get(job, "artifacts") as response, TemporaryFile() as copy:
        try:
            shutil.copyfileobj(response, copy)
        except (OSError, HTTPException) as error:
            raise GatewayError(f"the artifacts of job {job}: {error}") from error
        if response.length:
            raise GatewayError(f"the artifacts of job {job} were cut short")
        archive = zipfile.ZipFile(copy)
        if path not in archive.namelist():
            raise LookupError("add it to that job's artifacts:paths")
        # Python bounds the memory for unpacking only with these two methods.
        if archive.getinfo(path).compress_type not in (
            zipfile.ZIP_STORED,
            zipfile.ZIP_DEFLATED,
        ):
            raise ValueError(f"expected {path} to be stored or deflated in its archive")
        content = archive.open(path).read(forge.LARGEST_FILE + 1)
    if len(content) > forge.LARGEST_FILE:
        raise forge.TooLarge(f"{path} is larger than {forge.LARGEST_FILE} bytes")
    return content.decode(errors="replace")
