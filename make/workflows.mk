# Goals that fetch their packages, build, and work on a throwaway cluster.

JOBS ?= $(shell nproc)
BUILD = $(MAKE) --no-print-directory -j$(JOBS)
PY = tools/python
OTHER_GOALS := $(filter-out $(WORKFLOWS),$(MAKECMDGOALS))

.NOTPARALLEL:
.PHONY: $(WORKFLOWS) $(OTHER_GOALS)

demo:
	@tools/install-packages build run
	@$(BUILD) all
	@$(PY) -m tools.demo

check-gpu: export PLCUDA_REQUIRE_GPU = 1
check check-gpu:
	@tools/install-packages build run test
	@$(PY) -m tools.gpu
	@$(BUILD) all build/unit-tests
	build/unit-tests --gtest_brief=1
	$(PY) -m tools.with_cluster $(MAKE) --no-print-directory installcheck
	$(PY) -m pytest $(PYTEST_FLAGS)

bench:
	@tools/install-packages build run bench
	@$(BUILD) all
	@$(PY) -m bench $(SUITES)

lint:
	@tools/install-packages build lint
	@tools/lint

$(OTHER_GOALS):
	@$(MAKE) $@
