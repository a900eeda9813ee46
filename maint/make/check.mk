## Tests and linters.

.PHONY: venv

# The Python tools. `make check PYTHON=python3` uses an interpreter that already has them.
PYTHON = venv/bin/python

venv: $(EMPICH_CACHE)/venv/installed
	@ln -sfn '$(EMPICH_CACHE)/venv' $@

$(EMPICH_CACHE)/venv/installed: $(srcdir)/test/requirements.txt
	$(AM_V_GEN)cmp -s $< $@ || { python3 -m venv $(@D) && \
	    $(@D)/bin/pip install --quiet --disable-pip-version-check --only-binary mpi4py -r $<; }
	@cp $< $@

check-local: stock $(if $(filter venv/%,$(PYTHON)),venv)
	EMPICH_BUILD='$(abs_builddir)' $(PYTHON) -m pytest $(srcdir)/test $(PYTEST_OPTIONS)

# `make tidy/FILE` runs clang-tidy on FILE with the flags that it is compiled with.
tidy_flags = $(if $(filter $*,$(mpi_sources)),$(mpi_cppflags), \
	$(if $(filter $*,$(hydra_sources)),$(hydra_cppflags),$(empich_cppflags)))

tidy/%: FORCE
	@clang-tidy --quiet $(srcdir)/$* -- $(em_cppflags) -std=gnu11 -fno-caret-diagnostics \
	    $(foreach flag,$(tidy_flags),$(if $(filter @%,$(flag)),$(shell cat $(flag:@%=%)),$(flag)))
