## stage/ is a working installation: tests run against it and `make install` copies it.

abi = 12
wrappers = stage/bin/mpicc stage/bin/mpicxx stage/bin/mpifort
hydra_programs = stage/bin/mpiexec.hydra stage/bin/hydra_pmi_proxy
mpich_programs = stage/bin/mpichversion stage/bin/mpivars
libmpi = stage/lib/libmpi.so.$(abi)
libempich = stage/lib/libempich.so.1
private_headers = $(patsubst $(srcdir)/src/private/%,stage/%, \
	$(wildcard $(addprefix $(srcdir)/src/private/include/,*.h empich/*.h)))
python_package = $(patsubst $(srcdir)/%,stage/lib/%,$(wildcard $(addprefix $(srcdir)/python/empich/,*.py py.typed)))
adoption_guards = $(patsubst $(srcdir)/src/tools/adopt/%,stage/lib/$(PACKAGE)/%, \
	$(wildcard $(srcdir)/src/tools/adopt/guards/*.*))
guard = stage/lib/$(PACKAGE)/require_encryption.o
pkgconfig_files = stage/lib/pkgconfig/$(PACKAGE).pc stage/lib/pkgconfig/empich.pc
staged = $(libmpi) $(libempich) $(private_headers) stage/lib/libmpifort.so.$(abi) stage/lib/libmpicxx.so.$(abi) \
	$(guard) stage/lib/libmpi_require_encryption.so $(python_package) $(adoption_guards) \
	$(wrappers) $(hydra_programs) $(mpich_programs) $(if $(empich_sources),stage/bin/empich) \
	$(pkgconfig_files) stage/share/modulefiles/$(PACKAGE)/$(VERSION) obj/extras-staged

# NAME=TARGET. Debian's programs ask for the libmpich* names.
links = bin/mpiexec=mpiexec.hydra bin/mpirun=mpiexec.hydra bin/mpic++=mpicxx \
	bin/mpif77=mpifort bin/mpif90=mpifort lib/pkgconfig/mpich.pc=$(PACKAGE).pc \
	lib/libempich.so=$(notdir $(libempich)) \
	$(foreach part,mpi=mpi mpich=mpi mpifort=mpifort mpichfort=mpifort mpicxx=mpicxx mpichcxx=mpicxx, \
	    lib/lib$(subst =,.so=lib,$(part)).so.$(abi)) \
	$(foreach part,mpich=mpi mpichfort=mpifort mpichcxx=mpicxx, \
	    lib/lib$(subst =,.so.$(abi)=lib,$(part)).so.$(abi))

# The tree can be moved: its files find libmpi relative to themselves.
link = $(AM_V_GEN)mkdir -p $(@D) && $(1) $(em_ldflags) -Wl,--enable-new-dtags,-rpath,'$$ORIGIN/../lib' -o $@
link_library = $(call link,$(1)) -shared -Wl,-soname,$(@F),-z,defs
copy = $(AM_V_GEN)install -D -m $$(test -x $< && echo 755 || echo 644) $< $@
group = -Wl,--start-group $(1) -Wl,--end-group
whole = -Wl,--whole-archive $(1) -Wl,--no-whole-archive

# BoringSSL stays private, or it would clash with a program's OpenSSL.
private_boringssl = obj/plain/src/crypto/boringssl_hooks.o
hide_boringssl = -Wl,--exclude-libs,libcrypto.a,--gc-sections

libmpi_inputs = $(call objects,mpi,$(mpi_sources)) $(private_boringssl) $(libcrypto) mpich/compiled
link_libmpi = $(call link_library,$(CC)) $(hide_boringssl) $(filter %.o,$^) $(call whole,@mpich/link/libmpi.list) \
	$(filter %/core.a,$^) $(call group,@mpich/link/libmpi-support.list) $(core_libs) @mpich/mpi.libs

$(libmpi): $(libmpi_inputs) obj/plain/core.a
	$(link_libmpi)

# What --without-ipsec-mb --without-libsodium builds, so that the tests reach those paths too.
stage-portable/lib/libmpi.so.$(abi): $(libmpi_inputs) obj/portable/core.a
	$(link_libmpi)

# It goes into users' programs, so it holds machine code and names no path of this build.
$(guard): $(srcdir)/src/link/constructor.c $(srcdir)/src/link/guard.h config.status
	$(AM_V_CC)mkdir -p $(@D) && $(CC) $(em_cppflags) $(em_cflags) -g0 -fno-lto -c $< -o $@

stage/lib/libmpifort.so.$(abi): $(guard) mpich/compiled | $(libmpi)
	$(call link_library,$(FC)) $(call whole,@mpich/link/libmpifort.list) $(guard) $(libmpi)

stage/lib/libmpicxx.so.$(abi): $(guard) mpich/compiled | $(libmpi)
	$(call link_library,$(CXX)) $(call whole,@mpich/link/libmpicxx.list) $(guard) $(libmpi)

# The guard is there because a party's own ranks exchange their data through libmpi.
$(libempich): $(call private_objects,plain) obj/plain/core.a $(private_boringssl) $(guard) $(libcrypto) \
		$(srcdir)/src/private/exports.map | $(libmpi)
	$(call link_library,$(CC)) $(hide_boringssl) -Wl,--version-script=$(filter %.map,$^) \
	    $(filter-out $(libcrypto) %.map,$^) $(libmpi) $(private_libs) $(core_libs)

$(private_headers): stage/%: $(srcdir)/src/private/%
	$(copy)

$(python_package): stage/lib/%: $(srcdir)/%
	$(copy)

$(adoption_guards): stage/lib/$(PACKAGE)/%: $(srcdir)/src/tools/adopt/%
	$(copy)

# An archive, so that mpiexec and the proxy each take only the files that they call.
obj/hydra/hooks.a: $(call objects,hydra,$(hydra_sources)) obj/source-list
	@mkdir -p $(@D)
	$(archive)

hydra_inputs = obj/hydra/hooks.a $(private_boringssl) $(libcrypto) mpich/compiled
link_hydra = $(call link,$(CC)) $(hide_boringssl) $(filter %.o,$^) $(call whole,@mpich/link/$(@F).list) \
	$(call group,obj/hydra/hooks.a @mpich/link/libhydra.list $(filter %/core.a,$^)) \
	$(json_lib) $(core_libs) @mpich/hydra.libs

$(hydra_programs): $(hydra_inputs) obj/plain/core.a
	$(link_hydra)

$(hydra_programs:stage/%=stage-portable/%): $(hydra_inputs) obj/portable/core.a
	$(link_hydra)

$(mpich_programs): mpich/compiled | $(libmpi)
	$(call link,$(CC)) @mpich/link/$(@F).list $(libmpi)

stage/bin/empich: $(call objects,empich,$(empich_sources)) obj/plain/private.a obj/plain/core.a \
		$(private_boringssl) $(libcrypto) | $(libmpi)
	$(call link,$(CC)) $(hide_boringssl) $(filter obj/%,$^) $(libmpi) $(json_lib) $(private_libs) $(core_libs)

.PHONY: portable
portable: $(patsubst stage/%,stage-portable/%,$(libmpi) $(hydra_programs))
	@ln -sfn mpiexec.hydra stage-portable/bin/mpiexec

## Text files name the stage's own path; maint/copy-stage replaces it.
stage_path = $(abs_builddir)/stage

# Where this system keeps the libraries that ours need, with colons between.
needed_folders = $$(env -u LD_LIBRARY_PATH ldd $(libempich) | sed -n '/libmpi\./!s|.* => \(/.*\)/.*|\1|p' | \
	sort -u | paste -sd:)
compiler_variable = $(patsubst mpicc,CC,$(patsubst mpicxx,CXX,$(patsubst mpifort,FC,$(@F))))

$(wrappers): $(srcdir)/maint/packaging/wrapper.in mpich/compiled Makefile | $(libempich)
	$(AM_V_GEN)mkdir -p $(@D) && \
	sed '/^final_libs=/r $<' mpich/obj/src/env/$(@F) | \
	sed -e 's|@COMPILER[@]|$(compiler_variable)|' -e "s|@NEEDED_FOLDERS[@]|$(needed_folders)|" \
	    -e 's|__\(EXEC_\)\?PREFIX_TO_BE_FILLED_AT_INSTALL_TIME__|$(stage_path)|' \
	    -e 's|__SYSCONFDIR_TO_BE_FILLED_AT_INSTALL_TIME__|$(stage_path)/etc|' \
	    -e 's|__INCLUDEDIR_TO_BE_FILLED_AT_INSTALL_TIME__|$(stage_path)/include|' \
	    -e 's|__LIBDIR_TO_BE_FILLED_AT_INSTALL_TIME__|$(stage_path)/lib|' \
	    -e 's| -lmpi |&-lmpi_require_encryption |' \
	    -e 's|__LIBS_TO_BE_FILLED_AT_INSTALL_TIME__||' >$@ && chmod 755 $@

fill_in = $(AM_V_GEN)mkdir -p $(@D) && sed -e 's|@PREFIX[@]|$(stage_path)|g' -e 's|@VERSION[@]|$(VERSION)|' $< >$@

$(pkgconfig_files): stage/lib/pkgconfig/%: $(srcdir)/maint/packaging/%.in config.status
	$(fill_in)

# A linker script under a library's name, since CMake and libtool pass on nothing but libraries.
stage/lib/libmpi_require_encryption.so: $(srcdir)/maint/packaging/libmpi_require_encryption.in config.status
	$(fill_in)

stage/share/modulefiles/$(PACKAGE)/$(VERSION): $(srcdir)/maint/packaging/modulefile.in config.status
	$(fill_in)

manual = $(wildcard $(srcdir)/*.md $(srcdir)/LICENSE $(srcdir)/docs/*)
stage_docs = stage/share/doc/$(PACKAGE)

obj/extras-staged: $(manual) $(man1_pages:%=$(srcdir)/%) Makefile | mpich/unpacked $(boringssl_headers) \
		$(libsodium_headers)
	@rm -rf $(stage_docs) && mkdir -p obj stage/bin stage/lib/pkgconfig stage/share/man/man1 $(stage_docs)
	@$(foreach pair,$(links),ln -sfn $(lastword $(subst =, ,$(pair))) stage/$(firstword $(subst =, ,$(pair))) &&) :
	@cp -R $(wildcard $(srcdir)/*.md $(srcdir)/LICENSE $(srcdir)/docs) $(stage_docs) && chmod -R u+w $(stage_docs)
	@install -m 644 mpich/pristine/COPYRIGHT $(stage_docs)/LICENSE.mpich
	@install -m 644 mpich/pristine/modules/json-c/COPYING $(stage_docs)/LICENSE.json-c
	@$(if $(boringssl_headers),install -m 644 boringssl/src/LICENSE $(stage_docs)/LICENSE.boringssl)
	@$(if $(libsodium_headers),install -m 644 libsodium/LICENSE $(stage_docs)/LICENSE.libsodium)
	@$(foreach page,$(man1_pages),install -m 644 $(srcdir)/$(page) stage/share/man/man1 &&) touch $@
