/* Hosts as people write them. Entries are separated by commas or lines, and # starts a comment.
 *
 *   entry:    NAME [[:] COUNT] [SETTING...]
 *   NAME:     a host's name, an IPv4 address, or an IPv6 address, in brackets if a colon follows
 *   SETTING:  slots=COUNT  max_slots=COUNT  user=NAME  binding=TEXT */
#ifndef EM_PM_INPUT_HOST_FILE_H
#define EM_PM_INPUT_HOST_FILE_H

#include "pm/input/hosts.h"

/* Both append to `hosts`. A list is one line, so its errors name none. */
EM_MUST_CHECK int em_host_list_parse(em_hosts *hosts, const char *text, em_error *error);
EM_MUST_CHECK int em_host_file_parse(em_hosts *hosts, const char *text, em_error *error);

#endif
