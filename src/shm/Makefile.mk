core_sources += src/shm/board.c src/shm/segment.c
