# The build, in the order it runs. Paths are below the build folder.
#
#   maint/make/boringssl.mk   boringssl/   the pinned BoringSSL, as a static library
#   maint/make/libsodium.mk   libsodium/   AEGIS from the pinned libsodium, as one object
#   maint/make/mpich.mk       mpich/       MPICH, patched and compiled but not linked
#   maint/make/sources.mk     obj/ unit/   our code and its unit tests
#   maint/make/stage.mk       stage/       both linked into a working installation
#   maint/make/fuzz.mk        fuzz/        the fuzzers
#   maint/make/check.mk       venv/        tests and linters
#
# We link MPICH's objects here, so an edit to our code never enters MPICH's build.

include $(srcdir)/maint/make/boringssl.mk
include $(srcdir)/maint/make/libsodium.mk
include $(srcdir)/maint/make/mpich.mk
include $(srcdir)/maint/make/sources.mk
include $(srcdir)/maint/make/stage.mk
include $(srcdir)/maint/make/fuzz.mk
include $(srcdir)/maint/make/check.mk

.DELETE_ON_ERROR:
.PHONY: FORCE deb

all-local: $(staged)

install-exec-local: $(staged)
	$(srcdir)/maint/copy-stage stage '$(prefix)' '$(DESTDIR)'

uninstall-local:
	@test -e '$(DESTDIR)$(prefix)/bin/empich' || \
	    { echo 'error: $(prefix) holds no Encrypted MPICH. Name its folder: make uninstall prefix=DIR' >&2; exit 1; }
	cd stage && find . ! -type d -exec rm -f '$(DESTDIR)$(prefix)/{}' ';'

deb: $(staged)
	$(srcdir)/maint/deb stage $(VERSION)

clean-local:
	rm -rf boringssl fuzz libsodium mpich obj sanitized stage stage-portable unit

distclean-local:
	rm -rf cache stock venv

EXTRA_DIST = $(patsubst $(srcdir)/%,%,$(wildcard $(addprefix $(srcdir)/, \
	.ci .clang-format .clang-tidy *.md LICENSE pyproject.toml docs examples maint patches python src test)))

dist-hook:
	find $(distdir) -name __pycache__ -prune -exec rm -rf {} +
