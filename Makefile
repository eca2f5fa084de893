# `build`, `demo`, `test`, `fuzz` and `install` need only Go. The other targets
# install their tools into .tools/, and need Python 3.11, Java 17 and Maven;
# `interop` needs OpenSSL and the PostgreSQL server too. docs/loadtest.md has the details.

export CGO_ENABLED := 0

# The folder with wikiticker.jsonl.gz, for `interop`.
DATA ?= ../shared/data
# An analyst's questions, for `interop` and `bench`.
QUESTIONS ?= ../shared/questions.sql
# The size of `bench`, which of its parts to run, and whether to reuse the peers' last figures.
EVENTS ?= 10000000
PARTS ?=
REUSE_PEERS ?=
# How many times `soak` kills a server.
KILLS ?= 200
# How long `fuzz` gives each target.
FUZZTIME ?= 10s
# How many random queries `soak` compares with PostgreSQL, and the seed of their first data set.
QUERIES ?= 10000
WORLD ?= 0

VENV := $(CURDIR)/.tools/venv/bin
# The packages that have tests which need outside programs.
INTEROP_PACKAGES = $(sort $(dir $(shell grep -rl --include='*_test.go' '^//go:build interop' ./*/)))

.PHONY: build install demo test fuzz lint interop soak soak-kill soak-sql bench bench-clicks bench-questions

build:
	go build -o bin/livecube ./cmd/livecube

install:
	go install ./cmd/livecube

demo: build
	@bin/livecube demo

test:
	go test ./...

fuzz:
	scripts/fuzz $(FUZZTIME)

lint:
	@scripts/install golangci-lint python
	go vet -tags interop ./...
	.tools/bin/golangci-lint run
	cd loadtest && "$(VENV)/ruff" check && "$(VENV)/ruff" format --check && "$(VENV)/mypy"

interop: build
	@scripts/install python kafka
	scripts/with-postgres go test -count=1 -tags interop $(INTEROP_PACKAGES)
	cd loadtest && ../scripts/with-postgres "$(VENV)/pytest" --data="$(abspath $(DATA))" --questions="$(abspath $(QUESTIONS))"

soak: soak-sql soak-kill

soak-kill: build
	@scripts/install python kafka
	cd loadtest && "$(VENV)/pytest" -s peers/tests/test_kill.py --data="$(abspath $(DATA))" --kills=$(KILLS)

bench: bench-clicks bench-questions

bench-questions: build
	@scripts/install python
	cd loadtest && "$(VENV)/python" -m peers.bench.on_questions --events $(EVENTS) --questions "$(abspath $(QUESTIONS))"

bench-clicks: build
	@scripts/install python kafka
	cd loadtest && "$(VENV)/python" -m peers.bench --events $(EVENTS) $(if $(REUSE_PEERS),--reuse-peers) $(PARTS)

soak-sql:
	scripts/with-postgres go test -count=1 -tags interop -timeout 2h -v ./serving/engine \
		-run 'TestRandomQueriesAgainstPostgres|TestAnswersDoNotDependOnStorage|TestHostileQueriesEndInTime' \
		-queries $(QUERIES) -world $(WORLD) -seeds 200 -hostile-timeout 3s
