#include "base/text_file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

char *em_text_file_read(const char *path, em_error *error)
{
    FILE *file = fopen(path, "re");
    char *bytes = NULL, *text = NULL;
    size_t size = 0, room = 0;
    bool is_readable = file != NULL;
    while (is_readable && size == room && size <= EM_TEXT_MAX_BYTES) {
        room = 2 * room + 4096;
        char *larger = realloc(bytes, room);
        if (larger) {
            bytes = larger;
            size += fread(bytes + size, 1, room - size, file);
        }
        is_readable = larger && !ferror(file);
    }
    if (is_readable)
        text = em_text_decode(bytes, size, error);
    else
        em_fail(error, "it cannot be read: %s", strerror(errno));
    if (file)
        (void)fclose(file);
    free(bytes);
    return text;
}
