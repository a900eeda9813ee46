## MPICH: mpich/pristine is the tarball, mpich/src that with patches/ applied, mpich/obj its build.

mpich_common_options = --with-hwloc=$(HWLOC) --with-datatype-engine=dataloop --without-yaksa \
	--disable-static --enable-fortran=all --enable-fast=O2 --without-cuda --without-hip \
	--without-ze --disable-maintainer-mode
mpich_compilers = CC='$(CC)' CXX='$(CXX)' FC='$(FC)' F77='$(FC)'

# hcoll and the other shared-memory modules are transports of their own, outside the sealed netmod.
mpich_options = $(mpich_common_options) $(mpich_compilers) $(MPICH_OPTIONS) \
	--with-device=ch4:sealed --with-ch4-shmmods=posix --with-ch4-max-vcis=1 --without-hcoll \
	--without-ucx --without-libfabric --with-pm=hydra --enable-cxx \
	--prefix=/usr --sysconfdir=/etc/$(PACKAGE) --with-custom-version-string='$(PACKAGE_STRING)'

# MPICH's build takes the user's flags from its options alone.
mpich_clean_env = env -u CFLAGS -u CPPFLAGS -u CXXFLAGS -u FCFLAGS -u LDFLAGS -u LIBS -u F90 -u F90FLAGS
without_overrides = MAKEFLAGS="$${MAKEFLAGS%% -- *}"

patches = $(sort $(wildcard $(srcdir)/patches/*/*.patch))
cvar_sources = $(wildcard $(srcdir)/src/mpid/sealed/cvars.c $(srcdir)/src/mpi/coll/encrypted/cvars.c)

# $(call record,TEXT): the target holds TEXT, and is touched only when TEXT changes.
record = @mkdir -p $(@D) && echo "$(1)" | cmp -s - $@ || echo "$(1)" > $@

mpich/options: FORCE
	$(call record,$(mpich_options))

mpich/patch-list: FORCE
	$(call record,$(notdir $(patches)))

mpich/unpacked:
	$(AM_V_GEN)tarball=$$($(srcdir)/maint/fetch mpich '$(EMPICH_CACHE)' '$(MPICH_SOURCE)') && \
	rm -rf mpich/pristine mpich/src mpich/applied && mkdir -p mpich/pristine && \
	tar -xf "$$tarball" -C mpich/pristine --strip-components=1 --no-same-owner \
	    $(foreach unused,hwloc libfabric ucx yaksa,--exclude='*/modules/$(unused)/*/*')
	@cp -a mpich/pristine mpich/src
	@ln -sr $(srcdir)/src/mpid/sealed mpich/src/src/mpid/ch4/netmod/sealed
	@ln -sr $(srcdir)/src/mpi/coll/encrypted mpich/src/src/mpi/coll/encrypted
	@touch $@

mpich/patched: mpich/unpacked mpich/patch-list $(patches)
	$(AM_V_GEN)EMPICH_BUILD=. $(srcdir)/maint/patch apply
	@touch $@

mpich/cvars-extracted: $(cvar_sources) mpich/patched
	$(AM_V_GEN)$(srcdir)/maint/extract-cvars mpich
	@touch $@

# The tarball holds generated C bindings, and patches change their generator and its input.
binding_generator = $(addprefix mpich/src/maint/,gen_binding_c.py local_python/binding_c.py) \
	$(wildcard mpich/src/src/binding/c/*_api.txt)
$(binding_generator): mpich/patched ;

mpich/bindings-generated: $(binding_generator)
	$(AM_V_GEN)cd mpich/src && python3 maint/gen_binding_c.py >/dev/null
	@touch $@

# MPICH has a rule for mpi.h too, but comes to it only after ROMIO has been compiled with the old one.
mpi_header = src/include/mpi.h
mpich/src/$(mpi_header).in: mpich/patched ;

mpich/obj/$(mpi_header): mpich/src/$(mpi_header).in | mpich/configured
	$(AM_V_GEN)cd mpich/obj && ./config.status $(mpi_header) >/dev/null

# configure generates the three Fortran interfaces, and patches change their sources too.
fortran_header = src/binding/fortran/mpif_h/mpif.h
fortran_sources = $(addprefix mpich/src/maint/local_python/,binding_f08.py binding_f90.py) \
	mpich/src/$(fortran_header).in
$(fortran_sources): mpich/patched ;

mpich/fortran-generated: $(fortran_sources) | mpich/configured
	$(AM_V_GEN)cd mpich/obj && \
	./config.status $(fortran_header) src/include/mpif.h gen_binding_f90 gen_binding_f08 >/dev/null
	@touch $@

mpich/configured: mpich/unpacked mpich/options | mpich/patched
	@echo "  CONFIG   MPICH (log: mpich/configure.log)"
	@rm -rf mpich/obj && mkdir mpich/obj && cd mpich/obj && \
	$(mpich_clean_env) ../src/configure $(mpich_options) >../configure.log 2>&1 || \
	    { tail -n 20 ../configure.log; exit 1; }
	@touch $@

mpich_make = -s INCLUDES='-I$(abs_srcdir)/src' lib_LTLIBRARIES= bin_PROGRAMS= noinst_PROGRAMS=
mpich_export = $(mpich_make) -f Makefile -f $(abs_srcdir)/maint/make/in-mpich.mk top='$(abs_builddir)'

mpich/compiled: mpich/configured mpich/patched mpich/bindings-generated mpich/fortran-generated \
		mpich/cvars-extracted mpich/obj/$(mpi_header)
	@echo "  MAKE     MPICH (log: mpich/make.log)"
	@{ $(without_overrides) && $(MAKE) -C mpich/obj $(mpich_make) && \
	   $(MAKE) -C mpich/obj $(mpich_export) export-mpi && \
	   $(MAKE) -C mpich/obj/src/pm/hydra $(mpich_export) export-hydra; } >mpich/make.log 2>&1 || \
	    { grep -v '^  [A-Z0-9]\+  ' mpich/make.log | tail -n 40; exit 1; }
	@$(srcdir)/maint/included-headers mpich/obj $(srcdir)/src | \
	    sed 's|.*|$@: $$(wildcard $$(srcdir)/src/&)|' >mpich/headers.d
	@touch $@

-include mpich/headers.d

# sanitized/stage/lib/libmpi.so: MPICH and our code under ASan and UBSan, for the long tests.
# It is a build of its own, which shares only BoringSSL with this one. UBSan's checks make GCC
# warn of paths that cannot run, so warnings are not errors there.
sanitize = -fsanitize=address,undefined

.PHONY: sanitized
sanitized: sanitized/Makefile $(libcrypto)
	+@ASAN_OPTIONS=detect_leaks=0 $(MAKE) -C sanitized stage/lib/libmpi.so.$(abi) \
	    libcrypto='$(abspath $(libcrypto))' boringssl_include='$(abspath $(boringssl_include))' \
	    boringssl_headers=

sanitized/Makefile:
	$(AM_V_GEN)mkdir -p $(@D) && cd $(@D) && \
	eval "'$(abs_srcdir)/configure' --quiet $$(../config.status --config) --disable-werror" \
	    "CC='$(CC) $(sanitize)' CFLAGS='-g1 -O1' EMPICH_CACHE='$(EMPICH_CACHE)'" \
	    "MPICH_OPTIONS='$(MPICH_OPTIONS) --enable-fast=O0 MPICHLIB_CFLAGS=-g1 LDFLAGS=$(sanitize)'"

# Unpatched MPICH: the baseline for benchmarks and the control for wiretap tests.
stock_device = $(if $(UCX_LIBS),--with-device=ch4:ucx --with-ucx=$(UCX),--with-device=ch3:nemesis)

stock: | $(EMPICH_CACHE)/stock/bin/mpiexec
	@ln -sfn '$(EMPICH_CACHE)/stock' $@

$(EMPICH_CACHE)/stock/bin/mpiexec: | mpich/unpacked
	+$(call install_stock,$(EMPICH_CACHE)/stock,)

.PHONY: install-stock
install-stock: | mpich/unpacked
	@test ! -e '$(DESTDIR)$(prefix)/bin/empich' || \
	    { echo 'error: $(prefix) holds Encrypted MPICH. Give plaintext MPICH a folder of its own.' >&2; exit 1; }
	+$(call install_stock,$(prefix),$(DESTDIR))

# $(call install_stock,PREFIX,DESTDIR)
install_stock = @echo "  MAKE     stock MPICH (log: mpich/stock.log)" && \
	rm -rf mpich/stock && mkdir mpich/stock && cd mpich/stock && \
	{ $(mpich_clean_env) ../pristine/configure $(mpich_common_options) $(mpich_compilers) \
	      $(stock_device) --disable-cxx --prefix='$(1)' && \
	  $(without_overrides) && $(MAKE) && $(MAKE) install DESTDIR='$(2)'; } >../stock.log 2>&1 && cd .. && rm -rf stock || \
	{ tail -n 40 ../stock.log; exit 1; }
