## libsodium, for AEGIS: the site's, the pinned one, or none. configure has decided which.

# The pinned one is a single object with hidden symbols, which joins the core's archive.
libsodium_object = $(if $(PINNED_LIBSODIUM),libsodium/aegis.o)
libsodium_headers = $(if $(PINNED_LIBSODIUM),libsodium/unpacked)
libsodium_cppflags = $(if $(PINNED_LIBSODIUM),-isystem libsodium/src/libsodium/include)

libsodium/unpacked:
	$(AM_V_GEN)tarball=$$($(srcdir)/maint/fetch libsodium '$(EMPICH_CACHE)' '$(LIBSODIUM_SOURCE)') && \
	rm -rf libsodium && mkdir libsodium && \
	tar -xf "$$tarball" -C libsodium --strip-components=1 --no-same-owner \
	    --wildcards '*/LICENSE' '*/src/libsodium/*'
	@touch $@

libsodium/aegis.o: libsodium/unpacked $(addprefix $(srcdir)/maint/make/in-libsodium,.mk .c)
	$(AM_V_GEN)$(MAKE) -s -B -C libsodium -f $(abs_srcdir)/maint/make/in-libsodium.mk \
	    CC='$(CC)' cpu=$(host_cpu)
