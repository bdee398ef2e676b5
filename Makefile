# Every target installs the Debian packages that it lacks, and none touches the system's cluster.
# PG_CONFIG chooses another Postgres than Debian's 15; DESTDIR redirects `install`.

.PHONY: help demo test versions soak bench fuzz openapi db db-stop install package script

help: ## list these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-9s %s\n", $$1, $$2 }' Makefile

demo: ## run a workflow from submission to its end, on a private Postgres
	@examples/demo.sh

test: ## run every check
	@scripts/test.sh

versions: ## test and package on Postgres 15 to 18; MAJORS="16 17" picks some
	@scripts/versions.sh $(MAJORS)

soak: ## run a million racing calls and a hundred kills; OPERATIONS, KILLS and SEED change that
	@LEGWORK_OPERATIONS=$(or $(OPERATIONS),1000000) LEGWORK_KILLS=$(or $(KILLS),100) LEGWORK_SEED=$(or $(SEED),1) scripts/soak.sh

bench: ## run the benchmark; PARTS="cycles http" picks parts, SCALE=0.02 shrinks them
	@scripts/bench.sh $(PARTS)

fuzz: ## fuzz each parser for ten minutes; SECONDS=60 shortens that, TARGETS="yaml" picks some
	@scripts/fuzz.sh $(or $(SECONDS),600) $(TARGETS)

openapi: ## check the OpenAPI document with schemathesis, for longer than `test` does; SEED changes the cases
	@scripts/openapi.sh $(or $(SEED),1)

db: ## start a private Postgres with the release build, and print its URL
	@scripts/db.sh start

db-stop: ## stop that Postgres, keeping its data
	@scripts/db.sh stop

install: ## install the extension into the Postgres of PG_CONFIG
	@scripts/install.sh

package: ## build a tarball and three Debian packages into target/packages
	@scripts/package.sh

script: ## refresh the committed install and upgrade scripts in sql/
	@scripts/script.sh
