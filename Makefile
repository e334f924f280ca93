PYTHON ?= python3
UV := .tools/uv/bin/uv
BIN := .venv/bin
# The tests often wait for a server, so three processes keep two cores busy.
PYTEST := $(BIN)/pytest --numprocesses 3 --dist loadgroup --no-loadscope-reorder
INSTALL := $(UV) pip install --quiet --python $(BIN)/python --constraint requirements.lock --group tools

# uv reads none of pip's settings, so pass on a site's certificates, index and folder of wheels.
export UV_SYSTEM_CERTS ?= 1
ifdef PIP_INDEX_URL
export UV_DEFAULT_INDEX ?= $(PIP_INDEX_URL)
endif
ifdef PIP_FIND_LINKS
INSTALL += $(addprefix --find-links ,$(PIP_FIND_LINKS))
endif

# Without cached bytecode, each process that the tests start would compile its libraries anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install install-deep install-dev install-browser demo demo-table demo-gwas test test-quick test-firefox test-images test-upgrade lint format stubs lock images bench cluster cluster-stop demo-cluster

install: .venv/.installed
	@$(BIN)/python -m deploy.programs

install-deep: install .venv/.installed-deep

install-dev: install .venv/.installed-dev

install-browser: install-dev
	@$(BIN)/python -m deploy.browser

demo: install
	@rm -rf .demo
	@$(BIN)/snowsift demo .demo

demo-table: install
	@rm -rf .demo-table
	@$(BIN)/snowsift table demo .demo-table

demo-gwas: install
	@rm -rf .demo-gwas
	@$(BIN)/snowsift gwas demo .demo-gwas

test: lint install-browser
	$(PYTEST)

test-quick: lint
	$(PYTEST) -m "not slow"

# This needs root, buildah and debootstrap. The images stay in .images.
test-images: install-dev
	$(BIN)/python -m deploy.images
	SNOWSIFT_TEST_IMAGES=1 $(BIN)/pytest tests/kubernetes/test_pods.py tests/kubernetes/check_images.py

test-upgrade: install-dev
	$(BIN)/python -m benchmarks.upgrade

# Later releases of Playwright send a command that an ordinary Firefox does not have yet.
TESTS ?= tests/cluster/test_page.py
test-firefox: install-dev
	@$(UV) pip install --quiet --python $(BIN)/python --no-config --target .tools/playwright playwright==1.63.0
	SNOWSIFT_TEST_BROWSER=firefox PYTHONPATH=$(CURDIR)/.tools/playwright $(BIN)/pytest $(TESTS)

lint: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python -m deploy.stubs --check
	$(BIN)/python -m deploy.references --check
	$(BIN)/buf lint
	for release in tests/releases/*/protos.binpb.gz; do $(BIN)/buf breaking protos --exclude-imports --against $$release || exit; done
	$(BIN)/buf format --diff --exit-code protos
	$(BIN)/hadolint --ignore DL3008 docker/*Dockerfile

format: install-dev
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

stubs: install-dev
	$(BIN)/python -m deploy.stubs
	$(BIN)/python -m deploy.references

# torch is pinned in pyproject.toml and has no hash here, so that its CPU build satisfies the lock too.
lock: $(UV)
	$(UV) pip compile --quiet pyproject.toml --all-extras --group bench --group dev --group tools --universal \
		--python-version 3.11 --generate-hashes --no-emit-package torch --no-annotate \
		--custom-compile-command "make lock" --output-file requirements.lock
	$(UV) pip compile --quiet docker/triton.in --no-config --python-platform x86_64-manylinux_2_39 \
		--python-version 3.12 --generate-hashes --no-annotate \
		--custom-compile-command "make lock" --output-file docker/triton.lock

# REGISTRY is the start of each image's name, as in the chart's `images.registry`.
REGISTRY ?= snowsift
TAG ?= $(shell sed -n 's/^version = "\(.*\)"/\1/p' pyproject.toml)
IMAGES ?= entry services ocr embedding trainer
images:
	for image in $(IMAGES); do \
		file=docker/Dockerfile; test $$image != triton || file=docker/triton.Dockerfile; \
		docker build --file $$file --build-arg IMAGE=$$image $(BUILD) --tag $(REGISTRY)/$$image:$(TAG) . || exit; \
	done

bench: install-deep install-browser
	@test -n "$(DATA)" || { echo "Name the folder of benchmark data, as in: make bench DATA=data"; exit 2; }
	@$(INSTALL) --group bench
	$(BIN)/python -m benchmarks "$(DATA)" $(ONLY)

cluster: install
	@$(BIN)/python -m deploy.cluster start

cluster-stop: install
	@$(BIN)/python -m deploy.cluster stop

demo-cluster: install
	@$(BIN)/python -m deploy.cluster demo

$(UV):
	$(PYTHON) deploy/bootstrap.py

$(BIN)/python: | $(UV)
	$(UV) venv --quiet --clear --python $(PYTHON) .venv

.venv/.installed: pyproject.toml requirements.lock | $(BIN)/python $(UV)
	@echo "Installing Snowsift into .venv"
	@$(INSTALL) --editable .
	@touch $@

.venv/.installed-deep: .venv/.installed
	@echo "Installing sentence-transformers and torch into .venv"
	@$(INSTALL) --editable ".[deep]"
	@touch $@

.venv/.installed-dev: .venv/.installed
	@echo "Installing the test tools into .venv"
	@$(INSTALL) --editable ".[deep]" --group dev
	@touch $@
