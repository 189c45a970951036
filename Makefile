PG_CONFIG ?= pg_config
export PG_CONFIG

# These goals install what the build needs, so they cannot depend on PGXS being there.
WORKFLOWS := demo check check-gpu matrix sanitize bench lint soak fuzz deb dist check-packages check-fresh-root

ifneq ($(filter $(WORKFLOWS),$(MAKECMDGOALS)),)
include make/workflows.mk
else
include make/extension.mk
endif
