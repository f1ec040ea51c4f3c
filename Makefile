PYTHON ?= python3
BIN := .venv/bin
RUNS ?= runs/first
GNUGO := $(shell PATH="$$PATH:/usr/games" sh -c 'command -v gnugo')
OPPONENT := $(if $(GNUGO),gnugo:level=10,alphabeta:depth=2)
PLAYER := puct:checkpoint=$(RUNS)/selfplay/latest.pt

.PHONY: setup train test test-slow lint

setup: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

train: setup
	@echo "== 1 of 3: a minute of learning from the packaged games"
	@$(BIN)/python scripts/train_supervised.py --run $(RUNS)/supervised --minutes 1.25
	@echo "== 2 of 3: two minutes of self-play from that network"
	@$(BIN)/python scripts/train_selfplay.py --run $(RUNS)/selfplay --init $(RUNS)/supervised/latest.pt --minutes 2.25
	@echo "== 3 of 3: a short match against $(if $(GNUGO),GNU Go,the built-in alpha-beta agent (GNU Go is not installed))"
	@$(BIN)/go-rl match $(PLAYER) $(OPPONENT) --games 8 --jobs 2
	@echo
	@echo "What to type next:"
	@echo "  source $(BIN)/activate"
	@echo "  tensorboard --logdir $(RUNS)    # see the curves"
	@echo "  go-rl train-selfplay --run $(RUNS)/selfplay --minutes 20    # train it further"
	@echo "  go-rl play $(PLAYER)    # play it in the terminal"

test: setup
	$(BIN)/pytest --numprocesses 2 --dist worksteal -m "not slow"

test-slow: setup
	$(BIN)/pytest --numprocesses 2 --dist worksteal -m slow

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
