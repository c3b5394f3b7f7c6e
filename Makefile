.DEFAULT_GOAL := help

BIN := .venv/bin
PYTHON := $(BIN)/python
INSTALL := $(BIN)/uv pip install --quiet
PEERS := .venv-peers
UV_VERSION := 0.14.0
COMPOSE := docker compose -f docker-compose.yml $(if $(GPU),-f docker-compose.gpu.yml)
BENCHMARK = $(if $(DATA),,$(error DATA=DIRECTORY, the directory of the data sets, is required))$(PYTHON) -m benchmarks

.PHONY: help install install-gpu demo test lint format check-release bench bench-all \
	kafka-up kafka-down secrets up down dashboards schema pins

help:  ## Show these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-14s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

install: .venv/installed  ## Set up .venv, with pinned dependencies

$(BIN)/uv:
	python3 -m venv .venv
	$(PYTHON) -m pip install --quiet --disable-pip-version-check uv==$(UV_VERSION)

.venv/installed: pyproject.toml requirements.txt | $(BIN)/uv
	$(INSTALL) --python $(PYTHON) --constraints requirements.txt --editable . --group dev \
		--compile-bytecode
	$(PYTHON) -m compileall -q shared services
	@touch $@

install-gpu: install  ## Install ONNX Runtime's CUDA 13 build, for --device cuda
	VIRTUAL_ENV=.venv PATH=$(BIN):$$PATH scripts/install_gpu.sh
	$(PYTHON) -c "from newsprism.encoding.runtime import load_cuda_libraries as check; check()"

demo: install  ## Label the bundled sample, and show its topics and stories
	@rm -rf build/demo
	@$(BIN)/newsprism run services/newsprism/app/sample.jsonl --state build/demo > /dev/null
	@$(BIN)/newsprism export --state build/demo --format table
	@echo; $(BIN)/newsprism topics --state build/demo
	@echo; $(BIN)/newsprism stories --state build/demo --emerging
	@echo; echo "Read it in a browser: $(BIN)/newsprism console --state build/demo"

test: install  ## Run the tests, on two workers
	$(PYTHON) -m pytest --numprocesses 2 --dist loadgroup

lint: install  ## Run ruff, mypy and import-linter
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: install  ## Format the code
	$(BIN)/ruff check --fix
	$(BIN)/ruff format

check-release: install  ## Run the main job from a wheel and from a git URL, in clean environments
	scripts/check_release.sh

$(PEERS)/installed: benchmarks/peers.txt | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(PYTHON) $(PEERS)
	$(INSTALL) --python $(PEERS)/bin/python --requirements benchmarks/peers.txt
	@touch $@

bench: install $(PEERS)/installed  ## Benchmark the encoder and the pipeline against the peers (DATA=directory)
	$(BENCHMARK).speed --data $(DATA) --peers $(PEERS)

bench-all: install $(PEERS)/installed  ## Also benchmark the commands, a long run and Kafka (DATA=directory)
	$(BENCHMARK).speed --data $(DATA) --peers $(PEERS) --parts all
	$(BENCHMARK).kafka --data $(DATA) --part services
	$(BENCHMARK).kafka --data $(DATA) --part one-process
	$(BENCHMARK).kafka --data $(DATA) --part stubbed-embedder

kafka-up:  ## Start a local Apache Kafka on 127.0.0.1:9092; needs Java 17 and Maven
	python3 scripts/kafka.py up

kafka-down:  ## Stop the local Kafka
	python3 scripts/kafka.py down

secrets:  ## Add the deployment's random secrets to .env
	python3 scripts/env_file.py

up: secrets  ## Start the whole system in Docker; GPU=1 puts the embedder on a GPU
	$(COMPOSE) up --build --detach --wait --remove-orphans
	@echo "Console: http://$$($(COMPOSE) port console 8000)"
	@echo "Grafana: http://$$($(COMPOSE) port grafana 3000)   Their secrets are in .env"

down:  ## Stop the Docker deployment, and keep its data
	$(COMPOSE) down --remove-orphans

dashboards: install  ## Write Grafana's dashboards from their Python source
	$(PYTHON) -m deploy.grafana

schema: install  ## Write the JSON Schema and AsyncAPI files from the code
	$(BIN)/newsprism schema --out docs/schema

pins: | $(BIN)/uv  ## Regenerate requirements.txt; torch's CUDA libraries follow from its own pin
	$(BIN)/uv pip compile --quiet pyproject.toml --all-extras --group dev --group bench \
		--python-version 3.11 --no-header --no-annotate --output-file requirements.txt
	sed -i.bak -E '/^(nvidia-|cuda-|triton)/d' requirements.txt && rm requirements.txt.bak
