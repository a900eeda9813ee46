## BoringSSL: the site's, or the pinned one.

libcrypto = $(or $(SITE_BORINGSSL_LIB),boringssl/libcrypto.a)
boringssl_include = $(or $(SITE_BORINGSSL_INCLUDE),boringssl/src/include)
boringssl_headers = $(if $(SITE_BORINGSSL_LIB),,boringssl/unpacked)
# Newer releases are written in C++.
boringssl_libs = $(libcrypto) $(if $(SITE_BORINGSSL_LIB),-lstdc++)

boringssl/unpacked:
	$(AM_V_GEN)tarball=$$($(srcdir)/maint/fetch boringssl '$(EMPICH_CACHE)' '$(BORINGSSL_SOURCE)') && \
	rm -rf boringssl && mkdir boringssl && \
	tar -xf "$$tarball" -C boringssl --strip-components=1 --no-same-owner \
	    --exclude='*.txt' --exclude='*_test*' --exclude=wycheproof_testvectors
	@touch $@

boringssl/libcrypto.a: boringssl/unpacked
	$(AM_V_GEN)$(MAKE) -s -C boringssl -f $(abs_srcdir)/maint/make/in-boringssl.mk \
	    CC='$(CC)' AR='$(AR)' cpu=$(host_cpu)
