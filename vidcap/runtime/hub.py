"""The one loader of pretrained models: from a folder, or from the Hugging Face hub's cache."""

import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from vidcap.errors import ModelError, VidcapError, first_line
from vidcap.runtime.fingerprint import fingerprint
from vidcap.runtime.model_names import REVISIONS
from vidcap.runtime.storage import full_disk_behind
from vidcap.runtime.terminal import log

# Each in order of preference. torch reads the .bin files as weights only, running no code.
TRANSFORMERS_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")
OPEN_CLIP_WEIGHTS = ("open_clip_model.safetensors", "open_clip_pytorch_model.bin")
_SETTINGS = ("*.json", "*.txt", "*.jinja", "*.model")
_WEIGHT_SUFFIXES = {".safetensors", ".bin", ".pt", ".pth"}


@dataclass(frozen=True)
class Snapshot:
    name: str
    path: Path
    revision: str  # the hub's commit, or the fingerprint of local weights

    @contextmanager
    def loading(self) -> Iterator[None]:
        """Name the model in an error, since each library reports a damaged file in its own way."""
        quiet_transformers()
        try:
            yield
        except VidcapError:
            raise
        except Exception as error:
            cause = first_line(error)
            if "trust_remote_code" in str(error):
                cause = "it needs code of its own, which vidcap never runs. Use it by --server."
            raise ModelError(f"Cannot load {self.name}: {cause}") from error

    def part(self, kind: Any, **options: Any) -> Any:
        """Its configuration, tokenizer or processor, by that class of transformers."""
        with self.loading():
            return kind.from_pretrained(self.path, trust_remote_code=False, **options)

    def model(self, kind: Any, *, dtype: Any = "float32", **options: Any) -> Any:
        """Its frozen model, on the CPU. Only a pooler, which classifiers drop, may be missing."""
        # Kernels are code from the hub too.
        model, report = self.part(
            kind, dtype=dtype, use_kernels=False, output_loading_info=True, **options
        )
        if missing := [key for key in report["missing_keys"] if not key.startswith("pooler.")]:
            raise ModelError(f"{self.name}: the checkpoint lacks weights, such as {min(missing)}.")
        return model.eval().requires_grad_(False)


def fetch(
    name: str, revision: str | None = None, *, weights: Sequence[str] = TRANSFORMERS_WEIGHTS
) -> Snapshot:
    """The files of a model, given as a path or a hub id. The network is used only if needed."""
    if Path(name).exists():
        return local_snapshot(Path(name), revision)
    if name.count("/") != 1 or name.startswith(("/", ".", "~")):
        raise ModelError(f"{name}: no such file or folder, and not a hub id such as owner/model.")
    for pattern in weights:
        try:
            folder = _download(name, revision or REVISIONS.get(name), [*_SETTINGS, pattern])
        except Exception as error:  # the HTTP client's errors share no base with the hub's
            raise full_disk_behind(error) or ModelError(_why_not(name, error)) from error
        if any(folder.glob(pattern)):
            return Snapshot(name, folder, folder.name)
    raise ModelError(f"{name} is not a model of the kind needed: it has no {weights[0]}.")


def local_snapshot(path: Path, revision: str | None = None) -> Snapshot:
    files = [path]
    if path.is_dir():
        files = sorted(file for file in path.iterdir() if file.suffix in _WEIGHT_SUFFIXES)
    if not files:
        raise ModelError(f"{path}: holds no model weights (.safetensors or .bin).")
    found = fingerprint(files)
    if revision not in (None, found):
        raise ModelError(f"{path}: these are not the weights that the run or cache was made with.")
    return Snapshot(str(path), path, found)


def quiet_transformers() -> None:
    from transformers.utils import logging as transformers_logging

    transformers_logging.disable_progress_bar()
    transformers_logging.set_verbosity_error()


def _download(name: str, revision: str | None, files: list[str]) -> Path:
    from huggingface_hub import errors, get_cached_repo_tree, snapshot_download, utils

    download = partial(
        snapshot_download, name, revision=revision, allow_patterns=files, ignore_patterns="*/*"
    )
    # Without the hub's listing, a cache that another program half filled would pass for whole.
    with suppress(errors.CachedRepoTreeNotFoundError, errors.LocalEntryNotFoundError):
        get_cached_repo_tree(name, revision=revision)
        return Path(str(download(local_files_only=True)))
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    if not sys.stderr.isatty():
        utils.disable_progress_bars()
    with suppress(errors.DryRunError):
        plan: Any = download(dry_run=True)
        if size := sum(file.file_size for file in plan if file.will_download):
            log.info("Downloading %s (%s MB), once.", name, f"{size / 1e6:,.0f}")
    return Path(str(download()))


def _why_not(name: str, error: Exception) -> str:
    from huggingface_hub.errors import LocalEntryNotFoundError

    response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
    if response is not None and response.status_code in (401, 403, 404):
        return (
            f"{name} is no folder here, and the hub refused it (HTTP {response.status_code}). "
            "Check the name. For a gated or private model, get access and run `hf auth login`."
        )
    if isinstance(error, LocalEntryNotFoundError):
        return (
            f"{name} is not on this machine, and the hub cannot be reached: "
            f"{first_line(error.__cause__ or error)}\n"
            "Try again later, or run `vidcap download` elsewhere and copy its Hugging Face cache."
        )
    return f"Cannot download {name}: {first_line(error)}"
