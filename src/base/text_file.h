/* Reading a text file that a user has named. */
#ifndef EM_BASE_TEXT_FILE_H
#define EM_BASE_TEXT_FILE_H

#include "base/error.h"

/* Returns the file's text as em_text_decode gives it, or NULL. It may be a pipe. */
char *em_text_file_read(const char *path, em_error *error);

#endif
