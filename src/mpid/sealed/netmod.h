/* What the netmod's files share. */
#ifndef EM_SEALED_NETMOD_H
#define EM_SEALED_NETMOD_H

#include "mpid/sealed/sealed.h"
#include "net/net.h"

/* Handlers below this are MPICH's. */
enum {
    EM_HANDLER_SETTING = MPIDI_AM_HANDLERS_MAX,
    EM_HANDLER_JOB_VALUE,
    EM_HANDLER_COUNT,
    EM_HANDLER_FINISHED,
    EM_HANDLER_RELEASE
};

/* init.c */
void *em_alloc(size_t size);

/* settings.c: checks the CVARs and fills in the part of `config` that they decide. */
EM_MUST_CHECK int em_read_settings(em_net_config *config, em_error *error);

/* directory.c */
void em_directory_publish(const em_address *address);
void em_directory_locate(int rank, em_location *location);

/* tree.c */
void em_tree_agree(void);
/* Returns once every rank has called it. `count` adds this rank's last counts to the report. */
void em_tree_finish(void (*count)(void));
void em_tree_deliver(int rank, int handler, const char *header);

/* send.c */
size_t em_on_pack(void *packer, uint8_t *out, size_t capacity);
void em_on_sent(const em_message *message);

/* receive.c */
void em_on_message(int rank, int handler, void *header, void *payload, size_t size);
void em_on_announce(int rank, int handler, void *header, em_sink *sink);
void em_on_segment(em_sink *sink, const uint8_t *bytes, size_t size);
void em_on_complete(em_sink *sink);

/* backlog.c */
void em_backlog_free(void);

/* doomed.c */
void em_destroy_doomed(void);

/* postponed.c */
bool em_postponed_any(void);
void em_postponed_free(void);

/* progress.c */
void em_progress_start(void);

/* cores.c */
int em_threads_now(void);
void em_report_threads(void);

/* report.c */
struct json_object;
struct json_object *em_report_facts(void);
void em_report_each_count(void (*visit)(const char *section, const char *name, uint64_t count));
EM_MUST_CHECK int em_report_start(em_error *error);
void em_report_finish(void);

#endif
