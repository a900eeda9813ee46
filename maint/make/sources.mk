## Our code. A file's folder decides what it may include and where it is linked:
##
##   core_sources     sees no MPICH header; linked on demand into everything, unit tests included
##   mpi_sources      sees MPICH's internal headers and json-c; linked into libmpi
##   hydra_sources    sees Hydra's headers and json-c; linked into mpiexec and its proxy
##   private_sources  sees mpi.h and empich.h; libempich, and linked on demand into empich and its tests
##   empich_sources   sees mpi.h and json-c; the empich command

# $(call c_files,FOLDERS). A cvars.c is read by MPICH's extractor, and stage.mk links two files by name.
# NAME/* stands for the folders in NAME.
c_files = $(filter-out %/cvars.c %/boringssl_hooks.c %/link/constructor.c, \
	$(patsubst $(srcdir)/%,%,$(sort $(wildcard $(1:%=$(srcdir)/src/%/*.c)))))

core_sources = $(filter-out $(hydra_sources), \
	$(call c_files,base crypto crypto/* protocol keys keys/* net net/* shm shm/* pm pm/*))
mpi_sources = $(call c_files,job job/* mpid/* link)
hydra_sources = $(call c_files,pm/hydra) $(filter src/job/audit_file.c,$(mpi_sources))
empich_sources = $(call c_files,tools tools/*)
private_sources = $(call c_files,private private/* private/*/*)
man1_pages = $(patsubst $(srcdir)/%,%,$(wildcard $(srcdir)/src/tools/*.1))
-include $(srcdir)/src/mpi/coll/encrypted/Makefile.mk

# What is linked depends on this, so that a deleted file leaves it.
obj/source-list: FORCE
	$(call record,$(core_sources) $(mpi_sources) $(hydra_sources) $(private_sources) $(empich_sources))

em_cppflags = -D_GNU_SOURCE -DEM_VERSION='"$(VERSION)"' $(FEATURES) -I$(srcdir)/src \
	-isystem $(boringssl_include) $(libsodium_cppflags) $(CPPFLAGS)
em_cflags = -std=gnu11 -Wall -Wextra $(WERROR) -pthread -fPIC -fvisibility=hidden \
	-fstack-protector-strong $(CFLAGS)
mpi_cppflags = @mpich/mpi.flags -include mpich/em_cvars.h
json_cppflags = -isystem mpich/src/modules/json-c -isystem mpich/obj/modules/json-c
json_lib = mpich/obj/modules/json-c/.libs/libjson-c.a
hydra_cppflags = @mpich/hydra.flags $(json_cppflags)
private_cppflags = -I$(srcdir)/src/private/include -isystem stage/include
private_libs = -lzstd -lz -lb2
empich_cppflags = $(private_cppflags) $(json_cppflags)
core_libs = $(boringssl_libs) $(IPSEC_MB_LIBS) $(LIBSODIUM_LIBS) $(UCX_LIBS) -lhwloc -ldl -lm $(LIBS)
em_ldflags = -pthread -Wl,--as-needed,-z,relro,-z,now,-z,noexecstack $(LDFLAGS)

# $(call compile,FLAGS)
compile = $(AM_V_CC)mkdir -p $(@D) && $(CC) $(em_cppflags) $(em_cflags) $(1) -MD -MP -c $< -o $@
AM_V_CC = $(if $(filter 1,$(V)),,@echo "  CC       $@";)
archive = @rm -f $@ && $(AR) rcsT $@ $(filter %.o,$^)

# $(call objects,KIND,SOURCES)
objects = $(2:%.c=obj/$(1)/%.o)

obj/mpi/%.o: $(srcdir)/%.c config.status | $(boringssl_headers) mpich/compiled
	$(call compile,$(mpi_cppflags))
obj/hydra/%.o: $(srcdir)/%.c config.status | $(boringssl_headers) mpich/compiled
	$(call compile,$(hydra_cppflags))
obj/empich/%.o: $(srcdir)/%.c config.status | $(boringssl_headers) mpich/compiled
	$(call compile,$(empich_cppflags))

## The core has variants: as shipped, without ipsec-mb and libsodium, and under the sanitizers.
## `make unit/VARIANT/NAME` builds test/unit/NAME.c against one.
variants = plain portable asan tsan
portable_flags = -UHAVE_IPSEC_MB -UHAVE_LIBSODIUM
# Line numbers are all that their reports need, and much quicker to compile.
asan_flags = -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
tsan_flags = -O1 -g1 -fsanitize=thread

obj/plain/%.o: $(srcdir)/%.c config.status | $(boringssl_headers)
	$(call compile)
obj/portable/%.o: $(srcdir)/%.c config.status | $(boringssl_headers)
	$(call compile,$(portable_flags))
obj/asan/%.o: $(srcdir)/%.c config.status | $(boringssl_headers)
	$(call compile,$(asan_flags))
obj/tsan/%.o: $(srcdir)/%.c config.status | $(boringssl_headers)
	$(call compile,$(tsan_flags))

# A unit test whose name starts with private_ may call what libempich does without MPI.
private_objects = $(call objects,$(1),$(private_sources))
private_units = $(patsubst $(srcdir)/%,%,$(wildcard $(srcdir)/test/unit/private_*.c))
sees_mpi = $(foreach variant,$(variants),$(call objects,$(variant),$(private_sources) $(private_units)))
$(sees_mpi): em_cppflags += $(private_cppflags)
$(sees_mpi): | mpich/compiled

# Only this file includes libsodium's headers.
$(patsubst %,obj/%/src/crypto/aegis.o,$(variants) fuzz): | $(libsodium_headers)
$(patsubst %,obj/%/core.a,$(variants) fuzz): $(libsodium_object)

.SECONDEXPANSION:

$(variants:%=obj/%/core.a): obj/%/core.a: $$(call objects,$$*,$$(core_sources)) obj/source-list
	@mkdir -p $(@D)
	$(archive)

$(variants:%=obj/%/private.a): obj/%/private.a: $$(call private_objects,$$*) obj/source-list
	$(archive)

unit_names = $(basename $(notdir $(wildcard $(srcdir)/test/unit/*.c)))
units = $(foreach variant,$(variants),$(unit_names:%=unit/$(variant)/%))

$(units): unit/%: obj/$$(*D)/test/unit/$$(*F).o \
		$$(if $$(findstring /private_,$$*),obj/$$(*D)/private.a) obj/$$(*D)/core.a $(libcrypto)
	$(AM_V_GEN)mkdir -p $(@D) && \
	$(CC) $($(*D)_flags) $(em_ldflags) $(filter obj/%,$^) $(private_libs) $(core_libs) -o $@

obj/bench-chopping: obj/plain/maint/benchmark/chopping.o obj/plain/core.a $(libcrypto)
	$(AM_V_GEN)$(CC) $(em_ldflags) $(filter obj/%,$^) $(core_libs) -o $@

-include $(shell find obj -name '*.d' 2>/dev/null)
