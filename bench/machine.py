"""What the figures were measured on, and with."""

import os
import platform
import re
import shutil
import subprocess
from importlib import metadata
from pathlib import Path


def cores() -> int:
    return len(os.sched_getaffinity(0))


def description() -> str:
    info = dict(re.findall(r"^(.+?)\t*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    cpu = info.get("model name", platform.machine())
    if "cpu family" in info:  # a virtual machine's name for its CPU rarely tells the generation
        cpu += f" (family {info['cpu family']}, model {info['model']})"
    return f"{cpu}, {cores()} cores"


def package_version(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None


def libsvm_version() -> str | None:
    """Of the svm-train on PATH. It cannot tell its own, so ask whoever installed it."""
    found = shutil.which("svm-train")
    if not found or not shutil.which("svm-predict"):
        return None
    prefix = Path(found).resolve().parent.parent
    for record in prefix.glob("conda-meta/libsvm-*.json"):
        digits = record.name.split("-")[1]
        return f"{digits[0]}.{digits[1:].lstrip('.')} (conda)"
    if prefix == Path("/usr") and shutil.which("dpkg-query"):
        query = ["dpkg-query", "--show", "--showformat=${Version}", "libsvm-tools"]
        if version := subprocess.run(query, capture_output=True, text=True).stdout:
            return f"{version} (Debian)"
    return "of unknown version"
