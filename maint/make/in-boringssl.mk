# Run in BoringSSL's folder: builds libcrypto.a from the source lists that come with it.
include sources.mk

assembly := $(linux_$(cpu)_sources)
certificates := $(foreach part,pem pkcs7 pkcs8 trust_token x509 x509v3,src/crypto/$(part)/%)
objects := $(addsuffix .o,$(filter-out $(certificates),$(crypto_sources)) $(assembly))

libcrypto.a: $(objects)
	$(AR) rcs $@ $^

$(objects): %.o: %
	$(CC) -std=gnu11 -O2 -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections \
	    -Wa,--noexecstack -DNDEBUG -D_GNU_SOURCE -DBORINGSSL_IMPLEMENTATION \
	    $(if $(assembly),,-DOPENSSL_NO_ASM) -Isrc/include -c $< -o $@
