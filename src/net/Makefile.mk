core_sources += src/net/handshake.c
core_sources += src/net/record.c
