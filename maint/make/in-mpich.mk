# Read after one of MPICH's own Makefiles, whose variables it uses: compiles what that Makefile
# would link, and hands the objects, compiler flags and public headers to our build in $(top).

# Libtool keeps the code of dir/x.lo in dir/.libs/x.o, and of dir/x.la in dir/.libs/x.a.
real_files = $(foreach file,$(1),$(if $(filter %.o,$(file)),$(file),\
	$(dir $(file)).libs/$(notdir $(patsubst %.la,%.a,$(file:.lo=.o)))))

lists = $(top)/mpich/link
$(lists)/libmpi.list: $(lib_libmpi_la_OBJECTS) $(filter %/libromio.la,$(pmpi_convenience_libs) $(mpi_convenience_libs))
$(lists)/libmpi-support.list: $(filter-out %/libromio.la,$(pmpi_convenience_libs) $(mpi_convenience_libs))
$(lists)/libmpifort.list: $(lib_libmpifort_la_OBJECTS)
$(lists)/libmpicxx.list: $(lib_libmpicxx_la_OBJECTS)
$(lists)/mpichversion.list: $(src_env_mpichversion_OBJECTS)
$(lists)/mpivars.list: $(src_env_mpivars_OBJECTS)
$(lists)/mpiexec.hydra.list: $(mpiexec_hydra_OBJECTS)
$(lists)/hydra_pmi_proxy.list: $(hydra_pmi_proxy_OBJECTS)
$(lists)/libhydra.list: libhydra.la $(filter %.la,$(external_libs))

# Response files for the linker, with paths from our build folder.
$(lists)/%.list:
	mkdir -p $(@D)
	realpath --relative-to='$(top)' $(call real_files,$^) >$@

# MPICH's headers become system headers: its warnings are not ours.
all_flags = $(DEFS) $(DEFAULT_INCLUDES) $(AM_CPPFLAGS) $(CPPFLAGS)
include_folders = $(filter-out /usr/include,$(patsubst -I%,%,$(filter -I%,$(all_flags) $(1))))
print_flags = echo $(filter -D%,$(all_flags)) && \
	realpath -m --relative-base='$(top)' $(call include_folders,$(1)) | sed 's/^/-isystem /'

export-mpi: $(patsubst %,$(lists)/%.list,libmpi libmpi-support libmpifort libmpicxx mpichversion mpivars)
	{ $(call print_flags); } >$(top)/mpich/mpi.flags
	echo $(LDFLAGS) $(external_libs) $(LIBS) >$(top)/mpich/mpi.libs
	mkdir -p $(top)/stage/include
	for header in $(include_HEADERS) $(nodist_include_HEADERS) $(modinc_HEADERS) \
	    src/mpi/romio/include/mpio.h src/mpi/romio/include/mpiof.h; do \
	    test -f $$header || header=$(srcdir)/$$header; \
	    install -C -m 644 $$header $(top)/stage/include || exit; \
	done

export-hydra: $(patsubst %,$(lists)/%.list,mpiexec.hydra hydra_pmi_proxy libhydra)
	{ $(call print_flags,-I$(srcdir)/mpiexec -I$(srcdir)/proxy); } >$(top)/mpich/hydra.flags
	echo $(LDFLAGS) $(filter-out %.la,$(external_libs)) $(LIBS) >$(top)/mpich/hydra.libs
