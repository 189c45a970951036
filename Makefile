PG_CONFIG ?= pg_config
export PG_CONFIG

# These goals install what the build needs, so they cannot depend on PGXS being there.
WORKFLOWS := demo check check-gpu check-kernels check-cuda-12 check-fresh-root matrix sanitize soak \
  fuzz bench lint deb dist

ifneq ($(filter $(WORKFLOWS),$(MAKECMDGOALS)),)
include make/workflows.mk
else
include make/extension.mk
endif
