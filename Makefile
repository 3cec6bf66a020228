# `make demo` and `make test` set everything up, in .venv.
# Without an NVIDIA GPU, add TORCH=cpu the first time: it saves about 3 GB of downloads on Linux.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
TAGGER := en_core_web_sm

.PHONY: demo test lint

demo: $(VENV)/.installed
	$(BIN)/vidcap caption examples/video.mp4

test: $(VENV)/.tagger
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
ifdef TORCH
	$(BIN)/pip install torch torchvision --index-url https://download.pytorch.org/whl/$(TORCH)
endif
	$(BIN)/pip install --quiet --no-compile --editable '.[dev]'
	touch $@

# spaCy's pipelines are not on PyPI. Where its own download is out of reach, conda-forge has them.
$(VENV)/.tagger: $(VENV)/.installed
	$(BIN)/python -c 'import $(TAGGER)' 2>/dev/null \
	|| $(BIN)/python -m spacy download $(TAGGER) 2>$(VENV)/tagger.log \
	|| { command -v micromamba >/dev/null || { cat $(VENV)/tagger.log; exit 1; }; \
	     rm -rf $(VENV)/conda \
	     && micromamba create -q -y -p $(abspath $(VENV))/conda --no-deps -c conda-forge spacy-model-$(TAGGER) \
	     && find $(VENV)/conda -maxdepth 4 -name '$(TAGGER)*' -prune -exec cp -R {} \
	        "$$($(BIN)/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')" ';' ; }
	$(BIN)/python -c 'import $(TAGGER)'
	touch $@
