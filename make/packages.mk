# Goals that make packages, and that try them on a system with nothing else.

RELEASE := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" plcuda.control)

deb:
	@tools/install-packages build deb
	@$(BUILD) all
	@packaging/build-deb $(RELEASE)

dist:
	@git diff --quiet HEAD || { echo 'The zip is made from the last commit: commit first.' >&2; false; }
	@mkdir -p build
	git archive --prefix=plcuda-$(RELEASE)/ --output=build/plcuda-$(RELEASE).zip HEAD

check-fresh-root:
	@tools/install-packages fresh-root
	@tools/check-fresh-root
