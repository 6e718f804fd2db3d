PYTHON ?= python3.11
BIN := .venv/bin
READY := .venv/.installed
NBVAL := $(BIN)/pytest --nbval --nbval-current-env --nbval-sanitize-with tests/nbval-sanitize.cfg

ALL := $(wildcard book/*.ipynb book/*/*.ipynb)
# CHAPTER is a notebook's name (equivalence), a part's (identifiability) or a path.
CHOSEN := $(if $(CHAPTER),$(filter $(CHAPTER) book/$(CHAPTER).ipynb %/$(CHAPTER).ipynb book/$(CHAPTER)/%,$(ALL)),$(ALL))
ifeq ($(CHOSEN),)
$(error no chapter is named "$(CHAPTER)"; choose from $(basename $(notdir $(ALL))))
endif

.PHONY: book test test-package test-chapters test-slow quick quick-package quick-chapters refresh lab lint study benchmark pdf mutate fingerprints times addresses

book: $(READY)
	rm -rf _build/html _build/.doctrees
	$(BIN)/jupyter-book build . --warningiserror --nitpick --keep-going --quiet
	@echo "Open _build/html/index.html in a browser, or serve it:"
	@echo "  $(BIN)/python -m http.server --bind 127.0.0.1 --directory _build/html"

ifdef CHAPTER
test: $(READY)
	$(BIN)/ruff check $(CHOSEN)
	$(NBVAL) $(CHOSEN)
else
# Two halves, side by side, with a core each.
test: lint
	OMP_NUM_THREADS=1 $(MAKE) -j2 test-package test-chapters
endif

test-package: book
	$(BIN)/pytest

test-chapters: $(READY)
	$(NBVAL) book --junitxml _build/chapters.xml

# The same, with no way to download, and only the shortest chapters.
quick: $(READY)
	HF_HUB_OFFLINE=1 OMP_NUM_THREADS=1 $(MAKE) -j2 quick-package quick-chapters

quick-package: lint
	$(BIN)/pytest -q -m "not (cluster or download or site or training or install or slow)"

quick-chapters: book
	chapters=$$($(BIN)/python -m softmax_geometry.book.needs) && $(NBVAL) -q $$chapters

test-slow: $(READY)
	$(BIN)/pytest -m slow

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

refresh: $(READY)
	$(BIN)/python -m softmax_geometry.book.refresh $(CHOSEN)

study: $(READY)
	$(BIN)/python -m softmax_geometry.studies $(NAME) $(ARGS)

benchmark: $(READY) .venv/peers
	PYTHONPATH=.venv/peers $(BIN)/python -m softmax_geometry.benchmarks $(NAME)

# The peers go in a folder of their own. One of them asks for torchvision, which it does not need
# here, and which would break a CPU build of torch.
.venv/peers: | $(READY)
	$(BIN)/python -m pip install --quiet --no-deps --target $@ cca-zoo==4.0.1 tensorly==0.10.0 \
		curvlinops-for-pytorch==3.0.1 backpack-for-pytorch==1.7.1 einconv==0.1.0 einops==0.8.2 \
		linear_operator==0.6.1 opt_einsum==3.4.0 unfoldNd==0.2.3

pdf: $(READY)
	rm -rf _build/latex _build/.doctrees
	$(BIN)/jupyter-book build . --builder latex --warningiserror --quiet
	$(MAKE) -C _build/latex LATEXMKOPTS="-silent -halt-on-error"
	@echo "Open _build/latex/same-predictions.pdf"

mutate: $(READY)
	$(BIN)/python tests/mutation.py $(CLAIM)

fingerprints: $(READY)
	$(BIN)/python tests/statements.py

times: $(READY)
	$(BIN)/python -m softmax_geometry.book.times _build/chapters.xml book/reference/times.json

addresses: book
	$(BIN)/python tests/addresses.py

lab: $(READY)
	$(BIN)/jupyter lab --allow-root book

$(READY): requirements.txt pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements.txt -e .
	touch $@
