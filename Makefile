PYTHON_VERSION := $(shell cat .python-version)
BIN := .venv/bin
UV := $(or $(shell cd / && uv --version > /dev/null 2>&1 && command -v uv),$(CURDIR)/.tools/bin/uv)
INSTALL := "$(UV)" pip install --quiet --python .venv --constraints requirements.lock
PACKAGE ?= .
# uv installs no bytecode, so with this variable every process would compile pandas and SciPy again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo app test coverage lint docs images install wheel lock bench uv

demo: .venv/.installed
	$(BIN)/speciesbridge demo

app: .venv/.installed
	$(BIN)/speciesbridge app

test: .venv/.installed-test
	$(BIN)/pytest -n auto --dist worksteal

coverage: .venv/.installed-test
	$(BIN)/pytest -n auto --dist worksteal --cov

lint: .venv/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Warnings are errors. A clean build, since an incremental one does not repeat the warnings of unchanged pages.
docs: .venv/.installed-docs
	rm -rf docs/_build
	$(BIN)/sphinx-build --quiet --fail-on-warning --doctree-dir docs/_build/doctrees docs docs/_build/html
	@echo "Open docs/_build/html/index.html"

# ONLY="comparing treatments" selects pictures.
images: .venv/.installed-docs .venv/.installed-test
	$(BIN)/python scripts/build_doc_images.py $(ONLY)

# PACKAGE may also be a wheel or a git URL.
install: .venv/.python-$(PYTHON_VERSION) | uv
	"$(UV)" tool install --quiet --compile-bytecode --reinstall-package speciesbridge --python "$$("$(UV)" python find --system)" "$(PACKAGE)"
	@echo "Installed speciesbridge in $$("$(UV)" tool dir --bin)"

wheel: .venv/.python-$(PYTHON_VERSION) | uv
	"$(UV)" build --quiet --wheel --clear

lock: | uv
	"$(UV)" pip compile --quiet --universal --upgrade --no-annotate --custom-compile-command "make lock" \
		--group test --group lint --group docs --group bench --output-file requirements.lock pyproject.toml

# Also needs the R packages that docs/benchmarks.md lists. ONLY="geo loading" selects scripts.
bench: .venv/.installed-bench .venv-peers/.installed
	$(BIN)/python benchmarks/run_all.py $(ONLY)

# adelie needs NumPy 1, which has no build for the project's Python.
.venv-peers/.installed: | uv
	"$(UV)" venv --quiet --clear --no-project --python 3.12 .venv-peers
	"$(UV)" pip install --quiet --python .venv-peers adelie celer
	@touch $@

uv:
	@test -x "$(UV)" || sh scripts/bootstrap_uv.sh "$(CURDIR)/.tools"

.venv/.python-$(PYTHON_VERSION): | uv
	@"$(UV)" venv --quiet --clear --python $(PYTHON_VERSION) .venv 2> /dev/null || { \
		echo "Python $(PYTHON_VERSION) was not found and could not be downloaded. Install it from" \
			"https://www.python.org/downloads/ or with 'pyenv install $(PYTHON_VERSION)', then run make again." >&2; \
		exit 1; }
	@touch $@

.venv/.installed: pyproject.toml requirements.lock .venv/.python-$(PYTHON_VERSION) | uv
	$(INSTALL) --editable .
	@touch $@

.venv/.installed-%: .venv/.installed | uv
	$(INSTALL) --group $*
	@touch $@
