# On Windows, run make from Git Bash or MSYS2.
ifeq ($(OS),Windows_NT)
PYTHON ?= python
SCRIPTS := Scripts
else
PYTHON ?= python3
SCRIPTS := bin
endif
BIN := .venv/$(SCRIPTS)
# To use a Quarto of your own, and need no micromamba: make docs QUARTO=quarto
QUARTO ?= micromamba run -p "$(CURDIR)/.tools/quarto" quarto
# The matrices here are small, so extra BLAS threads only fight over the cores.
export OPENBLAS_NUM_THREADS := 1
export VECLIB_MAXIMUM_THREADS := 1
# The notebooks are UTF-8, which is not the default on Windows.
export PYTHONUTF8 := 1

.PHONY: demo test lint export bench pages docs links browser wheel scripts floors

demo: .venv/.package  ## the 99% value at risk of a put option
	$(BIN)/python examples/value_at_risk.py

test: .venv/.dev  ## every test, those inside the notebooks too
	$(BIN)/pytest -q -n auto --dist worksteal $(if $(SKIP),-k 'not ($(SKIP))')

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

export: .venv/.dev  ## after editing a notebook: format it, strip its outputs, rebuild the package
	$(BIN)/ruff format -q .
	$(BIN)/nbdev_clean
	$(BIN)/nbdev_export

bench: .venv/.dev  ## all benchmarks, or some: make bench ONLY="coverage rounds"
	$(BIN)/python -m benchmarks $(ONLY)

pages: .venv/.dev  ## run the notebooks that are out of date, and write README.md and docs/
	$(BIN)/python -m tools $(if $(QUICK),--quick) $(if $(JOBS),--jobs $(JOBS))

docs: pages .tools/.katex $(if $(findstring .tools,$(QUARTO)),.tools/.quarto)  ## the HTML site too
	cp -R .tools/katex build/site
	cd build/site && $(QUARTO) render --log-level warning
	$(BIN)/python -m tools.search build/site/_site
	rm -f build/site/_site/search.json
	rm -rf docs/_site && mv build/site/_site docs/_site
	@$(MAKE) --no-print-directory links

links: .venv/.dev  ## check the links of the Markdown pages and of the site, as last built
	$(BIN)/python -m tools.links docs/_site

browser: .venv/.dev  ## try the site, as last built, in the Chromium or Chrome on the PATH
	$(BIN)/pytest -q -n auto --dist worksteal tests/browser.py

scripts: .venv/.dev  ## run the code of the pages, as last built, against the wheel in a new venv
	$(BIN)/python -m tools.scripts $(if $(JOBS),--jobs $(JOBS)) $(ONLY)

wheel:  ## build dist/*.whl, and try it in a new venv outside the checkout
	bash tools/check_wheel.sh $(PYTHON) $(SCRIPTS)

# These tests reach every dependency.
FLOOR_TESTS := live reading_logs reports reading reading_exports round_trip table_commands study_cli study_versions parallel

floors: .tools/floors/.ready  ## test with the oldest dependencies that pyproject.toml allows
	.tools/floors/$(SCRIPTS)/python -m pytest -q -n auto --disable-warnings -k 'not dask' \
		$(FLOOR_TESTS:%=tests/test_%.py)

.tools/floors/.ready: pyproject.toml
	$(PYTHON) -m venv --clear .tools/floors
	$(PYTHON) tools/floors.py > .tools/floors/pins.txt
	.tools/floors/$(SCRIPTS)/python -m pip install -q --no-compile -r .tools/floors/pins.txt \
		-e . hypothesis openpyxl pytest pytest-xdist
	touch $@

.venv/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { echo \
		"This needs Python 3.11 or later. Name one, as in: make PYTHON=python3.12" >&2; exit 1; }
	$(PYTHON) -m venv .venv

.venv/.package: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/.dev: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install -q -e '.[dev]'
	touch $@ .venv/.package

# $(call need,PROGRAM,WHY) stops with advice if the program is missing.
need = command -v $(1) >/dev/null || { echo "The HTML site needs $(1), which is not on the PATH, \
	$(2). README.md and docs/*.md do not need it: make pages" >&2; exit 1; }

.tools/.quarto:
	@$(call need,micromamba,to install Quarto; or install Quarto and run make docs QUARTO=quarto)
	rm -rf .tools/quarto
	micromamba create -qy -p "$(CURDIR)/.tools/quarto" -c conda-forge quarto=1.9.38
	touch $@

.tools/.katex:
	@$(call need,npm,to fetch KaTeX; it comes with Node.js)
	mkdir -p .tools/katex/fonts
	cd .tools && npm pack --silent katex@0.16.47 && tar xzf katex-*.tgz
	cp .tools/package/dist/katex.min.* .tools/katex
	cp .tools/package/dist/fonts/*.woff2 .tools/katex/fonts
	rm -r .tools/package .tools/katex-*.tgz
	touch $@
