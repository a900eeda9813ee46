core_sources += src/shm/board.c src/shm/segment.c
core_sources += src/shm/mailbox.c
