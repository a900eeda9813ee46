core_sources += src/net/handshake.c
core_sources += src/net/record.c
core_sources += src/net/handover.c
core_sources += src/net/job_secret.c
core_sources += src/net/key_file.c
