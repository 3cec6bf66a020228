"""Gather what a GPU host lacks: python -m benchmarks.gpu.gather

Run it in the development environment. It fetches the wheels of the versions installed there.
"""

import argparse
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
import zipfile
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from benchmarks.gpu import ARCHIVE, BUNDLE, CHECKOUT

LIMIT_MIB = 64  # for the checkout and the bundle together
# A host that is set up for PyTorch has these, and most are too large to bring.
ON_HOST = {
    *("torch", "torchvision", "numpy", "scipy", "h5py", "pillow", "matplotlib", "psutil"),
    *("opencv-python-headless", "safetensors", "tokenizers", "hf-xet", "regex", "pyyaml"),
    *("jinja2", "rich", "tqdm", "packaging", "markdown-it-py"),
}
# The check does without these.
UNUSED = {
    *("spacy", "open-clip-torch", "pycocoevalcap", "decord", "silero-vad"),
    *("c3d", "ufbx", "onnxruntime", "rapidocr", "opencc", "wordfreq"),
}


def missing_on_host() -> list[str]:
    """`name==version` for vidcap's dependencies and theirs, except those in the sets above."""
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    waiting, versions = list(project["dependencies"]), {}
    while waiting:
        requirement = Requirement(waiting.pop())
        name = canonicalize_name(requirement.name)
        applies = not requirement.marker or requirement.marker.evaluate({"extra": ""})
        if applies and name not in ON_HOST | UNUSED | versions.keys():
            versions[name] = metadata.version(name)
            waiting += metadata.requires(name) or []
    return sorted(f"{name}=={version}" for name, version in versions.items())


def download_wheels(folder: Path, python: str, machine: str) -> None:
    # pip matches a platform tag exactly, so it is given every glibc version in use.
    tags = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, 36))]
    command = [sys.executable, "-m", "pip", "download", "-qq", "--no-deps", f"--dest={folder}"]
    command += ["--only-binary=:all:", f"--python-version={python}"]
    command += [f"--platform={tag}_{machine}" for tag in tags]
    subprocess.run([*command, *missing_on_host()], check=True)


def pack(wheels: Path) -> None:
    """A wheel compresses each file by itself. One xz stream over them all is much smaller."""
    with tarfile.open(ARCHIVE, "w:xz", preset=1) as archive:
        for wheel in sorted(wheels.glob("*.whl")):
            plain = wheel.with_suffix(".plain")
            with zipfile.ZipFile(wheel) as source, zipfile.ZipFile(plain, "w") as target:
                for member in source.infolist():
                    target.writestr(member, source.read(member), zipfile.ZIP_STORED)
            archive.add(plain, wheel.name)


def mebibytes(files: list[Path]) -> float:
    return sum(file.stat().st_size for file in files if file.is_file()) / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default="3.12", help="the host's Python version")
    parser.add_argument("--machine", default="x86_64", help="the host's processor")
    arguments = parser.parse_args()

    shutil.rmtree(BUNDLE, ignore_errors=True)
    BUNDLE.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as wheels:
        download_wheels(Path(wheels), arguments.python, arguments.machine)
        pack(Path(wheels))

    tracked = subprocess.check_output(["git", "ls-files", "-z"], cwd=CHECKOUT, text=True)
    source = mebibytes([CHECKOUT / name for name in tracked.split("\0")])
    bundle = mebibytes([*BUNDLE.iterdir()])
    print(f"{BUNDLE} holds {bundle:.1f} MiB, and the checkout {source:.1f} MiB.")
    if source + bundle > LIMIT_MIB:
        sys.exit(f"Together they are over the limit of {LIMIT_MIB} MiB.")


if __name__ == "__main__":
    main()
