PYTHON ?= $(shell cat .python-version)
BIN := .venv/bin
UV := .tools/bin/uv
INSTALL := $(UV) pip install --quiet --compile-bytecode --constraint requirements.lock \
	--python $(BIN)/python
CONDA_FORGE := micromamba create --quiet --yes --override-channels --channel conda-forge
MANIFESTS := pyproject.toml requirements.lock
PEERS := $(if $(filter kafka_throughput intraday,$(or $(ONLY),intraday)), \
	$(patsubst benchmarks/peers/%.txt,.peers/%/done,$(wildcard benchmarks/peers/*.txt)))
export PATH := $(CURDIR)/$(BIN):$(PATH):$(CURDIR)/.services/kubernetes/bin
# The data sets of docs/data.md cannot ship. Tests and benchmarks find them in this folder.
ifneq ($(wildcard data/.),)
export FORESHOCK_TEST_DATA ?= $(CURDIR)/data
endif

.PHONY: help setup demo lint test check-install check-manual services bench soak generate lock format

help: ## List these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile

# Any Python can install uv. It is run from / so that pyenv does not insist on .python-version.
$(UV):
	cd / && python3 -m venv --clear "$(CURDIR)/.tools"
	.tools/bin/python -m pip install --quiet uv

# $(call venv,FOLDER,VERSION). uv finds that Python, or downloads it. Behind a mirror that has no
# such downloads, conda-forge does.
venv = $(UV) venv --quiet --clear --no-project --python $(2) $(1) || { \
	$(CONDA_FORGE) --prefix "$(CURDIR)/.tools/python$(2)" python=$(2) && \
	$(UV) venv --quiet --clear --no-project --python .tools/python$(2)/bin/python $(1); }

.venv/python.done: .python-version | $(UV)
	$(call venv,.venv,$(PYTHON))
	touch $@

# The demo has a set-up of its own, so that a first look does not wait for torch to download.
.venv/demo.done: $(MANIFESTS) .venv/python.done
	$(INSTALL) --editable '.[demo]'
	touch $@

.venv/setup.done: $(MANIFESTS) .venv/python.done
	$(INSTALL) --editable '.[demo,grafana,train]' --group dev
	touch $@ .venv/demo.done

# Each peer has an environment of its own, since they pin libraries that Foreshock has left behind.
.peers/bytewax/done: override PYTHON := 3.12
.peers/%/done: benchmarks/peers/%.txt .python-version | $(UV)
	$(call venv,$(@D),$(PYTHON))
	$(UV) pip install --quiet --compile-bytecode --python $(@D)/bin/python --requirement $<
	touch $@

setup: .venv/setup.done ## Build .venv with everything needed to run, train and test

demo: .venv/demo.done ## A shock in real time, then the 2008 crisis, with a live page
	$(BIN)/foreshock demo

lint: setup ## ruff, mypy and the import contract
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

test: lint ## Lint, then run the tests. Those that lack a service or data skip and say why
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

check-install: setup .services/kafka ## Install the wheel and the git URL afresh, and run them
	$(BIN)/python -m tests.check_install

check-manual: setup ## Run the examples of the released manual against this code
	OMP_NUM_THREADS=1 $(BIN)/pytest tests/released/check_manual.py

.services/kafka: tests/services/kafka/pom.xml
	rm -rf $@
	mvn --quiet --batch-mode --file $< dependency:copy-dependencies -DoutputDirectory=$(CURDIR)/$@

.services/kubernetes:
	$(CONDA_FORGE) --prefix "$(CURDIR)/$@" kubernetes-helm kubernetes-server etcd

services: .services/kafka .services/kubernetes ## Fetch Kafka (needs Java 25 and Maven) and Helm (micromamba)

bench: setup .services/kafka $(PEERS) ## Time everything beside its peers; or ONLY="inference bnn"
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks $(ONLY)

soak: setup .services/kafka ## 100 seeded faults, and memory over 50 million events
	$(BIN)/python -m benchmarks soak

generate: setup ## Rewrite the schemas, dashboards, runbooks and docs that derive from declarations
	$(BIN)/python -m foreshock.streams.schemas streams
	$(BIN)/foreshock monitors > docs/monitors.md
	$(BIN)/foreshock dashboards generate

lock: | $(UV) ## Pin the latest versions of all dependencies
	$(UV) pip compile --quiet --upgrade pyproject.toml --all-extras --group dev --universal \
		--python-version $(PYTHON) --no-header --no-annotate --output-file requirements.lock

format: setup ## Format the code
	$(BIN)/ruff check --fix --quiet .
	$(BIN)/ruff format .
