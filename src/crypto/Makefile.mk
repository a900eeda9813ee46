core_sources += src/crypto/aead.c
core_sources += src/crypto/error.c
core_sources += src/crypto/kdf.c
core_sources += src/crypto/provider.c
core_sources += src/crypto/secret.c
