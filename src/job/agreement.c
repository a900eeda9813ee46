#include "job/agreement.h"

#include <ctype.h>
#include <json.h>

#include "base/hex.h"
#include "crypto/secret.h"
#include "job/abort.h"
#include "job/directory.h"
#include "job/network.h"
#include "job/tree.h"
#include "net/tree_shape.h"

static struct json_object *settings;

void em_agree_on(const char *setting, const char *value)
{
    if (!settings)
        settings = json_object_new_object();
    json_object_object_add(settings, setting, json_object_new_string(value));
}

static void require_same(const char *setting, const char *own, int rank, const char *theirs)
{
    if (strcmp(own, theirs) == 0)
        return;
    em_location here, there;
    em_directory_locate(MPIR_Process.rank, &here);
    em_directory_locate(rank, &there);
    em_abort("ranks disagree on %s: rank %d on host %s has \"%s\", but rank %d on host %s has "
             "\"%s\". Give every rank the same installation and settings.",
             setting, rank, there.host, theirs, MPIR_Process.rank, here.host, own);
}

/* Sessions can start MPI again, and an entry can be stored only once. */
static char cipher_entry[32];

void em_agreement_publish_cipher(em_aead_type cipher)
{
    static int starts;
    snprintf(cipher_entry, sizeof cipher_entry, "cipher%d", ++starts);
    if (MPIR_Process.rank == 0)
        em_directory_put(cipher_entry, &(uint8_t){(uint8_t)cipher}, 1);
}

void em_agreement_check_cipher(em_aead_type cipher)
{
    uint8_t first;
    if (MPIR_Process.rank != 0 && em_directory_get(cipher_entry, 0, &first, 1) == 1)
        require_same("MPIR_CVAR_ENCRYPT_CIPHER", em_aead_name(cipher), 0, em_aead_name(first));
}

static void check_setting(const char *setting, const char *value)
{
    struct json_object *found = json_object_object_get(settings, setting);
    require_same(setting, found ? json_object_get_string(found) : "unknown",
                 em_tree_parent(MPIR_Process.rank), value);
}

/* The note is the job value in hex, and then the settings as a JSON object. */
#define HEX_DIGITS ((size_t)2 * EM_JOB_VALUE_BYTES)

static void hear_from_parent(uint8_t job_value[EM_JOB_VALUE_BYTES])
{
    const char *note = em_tree_receive_from_parent(em_tree_poll_network);
    MPIR_Assertp(em_hex_decode(job_value, EM_JOB_VALUE_BYTES, note, strnlen(note, HEX_DIGITS)));
    struct json_object *theirs = json_tokener_parse(note + HEX_DIGITS);
    MPIR_Assertp(json_object_is_type(theirs, json_type_object));
    json_object_object_foreach(theirs, setting, value)
        check_setting(setting, json_object_get_string(value));
    json_object_put(theirs);
}

static void tell_children(const uint8_t job_value[EM_JOB_VALUE_BYTES])
{
    char note[EM_HEADER_MAX_BYTES];
    em_hex_encode(note, job_value, EM_JOB_VALUE_BYTES);
    snprintf(note + HEX_DIGITS, sizeof note - HEX_DIGITS, "%s",
             json_object_to_json_string_ext(settings, JSON_C_TO_STRING_PLAIN));
    em_tree_send_down(note, em_tree_poll_network);
}

void em_agreement_run(uint8_t job_value[EM_JOB_VALUE_BYTES])
{
    if (MPIR_Process.rank == 0)
        em_random(job_value, EM_JOB_VALUE_BYTES);
    else
        hear_from_parent(job_value);
    if (MPIR_Process.size == 1)
        return;
    em_net_answer_with(em_network, job_value);
    tell_children(job_value);
    em_net_dial_with(em_network, job_value);
}

void em_agreement_leave_out(const char *setting)
{
    json_object_object_del(settings, setting);
}

void em_agreement_clear(void)
{
    json_object_put(settings);
    settings = NULL;
}

/* The program may have changed it through MPI_T since the start. */
static void agree_on_present(const char *setting, const char *value, const char *if_empty)
{
    char lower[256];
    snprintf(lower, sizeof lower, "%s", value && value[0] ? value : if_empty);
    for (char *letter = lower; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    em_agree_on(setting, lower);
}

/* json-c keeps an object's text in the object. */
void em_agreement_describe(char text[EM_SETTINGS_TEXT_BYTES])
{
    em_lock_transport();
    agree_on_present("MPIR_CVAR_ENCRYPT_ALLREDUCE", MPIR_CVAR_ENCRYPT_ALLREDUCE, "auto");
    agree_on_present("MPIR_CVAR_ENCRYPT_ALGORITHMS", MPIR_CVAR_ENCRYPT_ALGORITHMS, "empty");
    strncpy(text, json_object_to_json_string_ext(settings, JSON_C_TO_STRING_PLAIN),
            EM_SETTINGS_TEXT_BYTES - 1);
    text[EM_SETTINGS_TEXT_BYTES - 1] = '\0';
    em_unlock_transport();
}

int em_agreement_compare(const char *text, em_error *error)
{
    struct json_object *theirs = json_tokener_parse(text);
    int result = 0;
    em_lock_transport();
    json_object_object_foreach(settings, setting, value)
    {
        const char *own = json_object_get_string(value);
        const char *other = json_object_get_string(json_object_object_get(theirs, setting));
        if (result == 0 && (!other || strcmp(own, other) != 0))
            result = em_fail(error,
                             "the two jobs disagree on %s: this one has \"%s\", and the other "
                             "\"%s\". Give both the same installation and settings.",
                             setting, own, other ? other : "unknown");
    }
    em_unlock_transport();
    json_object_put(theirs);
    return result;
}
