#ifdef HAVE_UCX
#include "net/ucx/settings.h"

#include <assert.h>
#include <fnmatch.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "net/ucx/header.h"

/* A message that UCX has to split costs the receiver a malloc and a copy. RDMA transports carry
 * 8,256 bytes whole, headers included. Only split messages are spread over several rails. */
#define RDMA_FRAGMENT_BYTES 8128
#define RAILS_BUFFER "16k"
#define TCP_BUFFER "140k"

/* A rank acknowledges UD's packets itself, so a suspended one needs longer than an outage. */
#define UD_SUSPENSION_SECONDS 300

/* RC resends at this times a power of two. Soft-RoCE takes a count of 7 to mean for ever. */
#define RC_INTERVAL_UNIT_SECONDS 4.096e-6
#define RC_RETRIES_MAX 6
#define RC_TRANSPORTS "@(RC_VERBS|RC_MLX5|DC_MLX5|GGA_MLX5)"

EM_PRINTF(4)
static void add(em_ucx_settings *settings, em_ucx_need need, const char *names, const char *format,
                ...)
{
    assert(settings->rule_count < EM_UCX_RULES_MAX);
    char *value;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&value, format, arguments) < 0)
        settings->is_out_of_memory = true;
    else
        settings->rules[settings->rule_count++] = (em_ucx_rule){need, names, value};
    va_end(arguments);
}

static void protect_memory(em_ucx_settings *settings)
{
    /* UCX copies from the caller and registers only its own buffers... */
    add(settings, EM_UCX_VITAL, "ZCOPY_THRESH", "inf");
    add(settings, EM_UCX_VITAL, "RNDV_THRESH", "inf");
    /* ...which are fresh pages, where the heap could hold what the program has freed. */
    add(settings, EM_UCX_VITAL, "ALLOC_PRIO", "mmap");
    add(settings, EM_UCX_VITAL, "!(*_WHOLE)_ALLOC", "huge,mmap");
    /* Either of these could register the whole address space. */
    add(settings, EM_UCX_VITAL_IF_ANY, "IB_REG_METHODS", "direct");
    add(settings, EM_UCX_VITAL_IF_ANY, "GVA_ENABLE", "off");
    /* The caches would hook the program's mmap and malloc. */
    add(settings, EM_UCX_VITAL, "RCACHE_ENABLE", "n");
    add(settings, EM_UCX_VITAL_IF_ANY, "*_RCACHE", "n");
    /* Ranks on one host have MPICH's shared memory. */
    add(settings, EM_UCX_VITAL, "@(SHM|ACC|SELF)_DEVICES", "%s", "");
}

/* Each transport keeps trying for longer than the timeout, and RC for as little longer as it can.
 */
static void set_timeouts(em_ucx_settings *settings, int timeout)
{
    double outage = timeout + EM_RECOVERY_SECONDS, interval = RC_INTERVAL_UNIT_SECONDS;
    while (interval * RC_RETRIES_MAX < outage)
        interval *= 2;
    add(settings, EM_UCX_WANTED, RC_TRANSPORTS "_TIMEOUT", "%.0fms", interval * 1000);
    add(settings, EM_UCX_WANTED, RC_TRANSPORTS "_RETRY_COUNT", "%.0f", ceil(outage / interval));
    add(settings, EM_UCX_WANTED, "UD_@(VERBS|MLX5)_TIMEOUT", "%ds",
        2 * timeout + UD_SUSPENSION_SECONDS);
    add(settings, EM_UCX_WANTED, "KEEPALIVE_INTERVAL", "%dms", timeout * 250);
    add(settings, EM_UCX_WANTED, "TCP_KEEPINTVL", "%ds", timeout / 8 + 1);
    add(settings, EM_UCX_WANTED, "TCP_KEEPCNT", "11");
}

static void use_tcp(em_ucx_settings *settings, const em_wire_options *options, bool has_rails)
{
    /* Connecting blocks (UCX 1.13 can abort if told not to), so it gets only one retry. That
     * version also stores the count over TX_MAX_BUFS. */
    add(settings, EM_UCX_WANTED, "TCP_SYN_CNT", "1");
    add(settings, EM_UCX_WANTED, "TCP_TX_MAX_BUFS", "-1");
    add(settings, EM_UCX_WANTED, "TCP_TX_SEG_SIZE", "%s", has_rails ? RAILS_BUFFER : TCP_BUFFER);
    add(settings, EM_UCX_WANTED, "TCP_RX_SEG_SIZE", TCP_BUFFER);
    add(settings, EM_UCX_VITAL, "TCP_PUT_ENABLE", "n");
    if (options->port_low < options->port_high)
        add(settings, EM_UCX_VITAL, "TCP_PORT_RANGE", "%d-%d", options->port_low,
            options->port_high);
    else if (options->port_low)
        add(settings, EM_UCX_VITAL, "TCP_PORT_RANGE", "%d", options->port_low);
}

/* `transports` is UCX_TLS: "all", a list to use, or "^" and a list to leave out. A name may have a
 * prefix or a suffix, as in "\tcp" and "tcp:aux". The worker checks what comes of it. */
static void leave_out_tcp(em_ucx_settings *settings, char *transports)
{
    if (transports[0] == '^') {
        add(settings, EM_UCX_WANTED, "TLS", "%s%stcp", transports, transports[1] ? "," : "");
        return;
    }
    if (!transports[0] || strstr(transports, "all")) {
        add(settings, EM_UCX_WANTED, "TLS", "^tcp");
        return;
    }
    char others[strlen(transports) + 2], *end = others;
    for (const char *name; (name = strsep(&transports, ","));) {
        if (!strstr(name, "tcp"))
            end += sprintf(end, ",%s", name);
    }
    /* "self" has no devices, so it stands for an empty list. */
    add(settings, EM_UCX_WANTED, "TLS", "%s", end > others ? others + 1 : "self");
}

/* Returns a value from em_ucx_list_settings, in memory to free. */
static char *find_value(const char *list, const char *line_start)
{
    const char *found = list ? strstr(list, line_start) : NULL;
    const char *value = found ? found + strlen(line_start) : "";
    return list ? strndup(value, strcspn(value, "\n")) : NULL;
}

/* UCX's TCP transport writes to whatever address a packet names. So it needs our own setting,
 * beside a UCX_TLS that names it. */
static void choose_transports(em_ucx_settings *settings, const em_wire_options *options)
{
    char *list = em_ucx_list_settings(), *transports = find_value(list, "\nUCX_TLS="),
         *rails = find_value(list, "\nUCX_MAX_EAGER_RAILS=");
    if (transports && rails) {
        bool has_rails = strtol(rails, NULL, 10) > 1;
        settings->uses_tcp =
            options->allow_ucx_tcp && transports[0] != '^' && strstr(transports, "tcp");
        settings->fragment_bytes =
            settings->uses_tcp || has_rails ? EM_UCX_FRAGMENT_MAX_BYTES : RDMA_FRAGMENT_BYTES;
        if (settings->uses_tcp)
            use_tcp(settings, options, has_rails);
        else
            leave_out_tcp(settings, transports);
    } else {
        settings->is_out_of_memory = true;
    }
    free(list);
    free(transports);
    free(rails);
}

void em_ucx_settings_choose(em_ucx_settings *settings, const em_wire_options *options)
{
    *settings = (em_ucx_settings){0};
    protect_memory(settings);
    set_timeouts(settings, options->timeout_seconds);
    choose_transports(settings, options);
    if (options->interface[0])
        add(settings, EM_UCX_WANTED, "NET_DEVICES", "%s", options->interface);
}

/* What one pass over UCX's list has found. */
typedef struct {
    bool has_changed;
    bool exists[EM_UCX_RULES_MAX], differs[EM_UCX_RULES_MAX];
} findings;

/* Newer versions show a threshold as one for within a host and one for between hosts. */
static bool is_shown_as(const char *value, const char *shown)
{
    return !strcmp(value, shown) ||
           (!strcmp(value, "inf") && !strcmp(shown, "intra:inf,inter:inf"));
}

static void apply_rules(em_ucx_settings *settings, const char *name, const char *shown,
                        findings *found)
{
    for (int i = 0; i < settings->rule_count; i++) {
        const em_ucx_rule *rule = &settings->rules[i];
        if (fnmatch(rule->names, name + strlen("UCX_"), FNM_EXTMATCH) != 0)
            continue;
        found->exists[i] = true;
        found->differs[i] |= !is_shown_as(rule->value, shown);
        const char *current = getenv(name);
        if (current && !strcmp(current, rule->value))
            continue;
        found->has_changed = true;
        settings->is_out_of_memory |=
            !em_ucx_change_variable(&settings->changes, name, rule->value);
    }
}

static findings apply_to_list(em_ucx_settings *settings)
{
    findings found = {0};
    char *list = em_ucx_list_settings(), *rest = list;
    settings->is_out_of_memory |= !list;
    for (char *line; (line = strsep(&rest, "\n"));) {
        const char *name = strsep(&line, "=");
        if (line && !strncmp(name, "UCX_", strlen("UCX_")))
            apply_rules(settings, name, line, &found);
    }
    free(list);
    return found;
}

ucs_status_t em_ucx_settings_impose(em_ucx_settings *settings, const char **ignored)
{
    findings found;
    do {
        found = apply_to_list(settings);
        if (settings->is_out_of_memory)
            return UCS_ERR_NO_MEMORY;
    } while (found.has_changed);
    for (int i = 0; i < settings->rule_count; i++) {
        em_ucx_need need = settings->rules[i].need;
        if (found.exists[i] ? found.differs[i] && need != EM_UCX_WANTED : need == EM_UCX_VITAL) {
            *ignored = settings->rules[i].names;
            return UCS_ERR_UNSUPPORTED;
        }
    }
    return UCS_OK;
}

void em_ucx_settings_end(em_ucx_settings *settings)
{
    em_ucx_undo_changes(&settings->changes);
    while (settings->rule_count > 0)
        free(settings->rules[--settings->rule_count].value);
}
#endif
