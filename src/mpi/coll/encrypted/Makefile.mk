## The files at the top of this folder connect the rest to MPICH. The rest see no MPICH header.
coll = mpi/coll/encrypted
table_source = src/$(coll)/tuning/table.c

core_sources += $(filter-out $(table_source),$(call c_files,$(coll)/*))
mpi_sources += $(call c_files,$(coll)) $(table_source)
empich_sources += $(table_source)
