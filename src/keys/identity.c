#include "keys/identity.h"

#include <string.h>

#include "keys/secret_file.h"

#define CURE "Name the file that 'empich identity' wrote"

_Static_assert(EM_PARTY_NAME_BYTES == EM_SECRET_NAME_BYTES, "an identity's name is a party's");

static const em_secret_format format = {
    EM_SECRET_FORMAT_WORD("empich-identity"),
    .noun = "identity file",
    .warning = "A party's private key. Whoever reads it can act as that party: give it to nobody.",
    .command = "empich identity",
    .cure_if_absent = CURE,
    .cure_if_irregular = CURE,
};

int em_identity_read(em_identity *identity, const char *path, em_error *error)
{
    return em_secret_file_read(&format, identity->name, identity->private_key, path, error);
}

const char *em_identity_parse(em_identity *identity, const char *text, size_t size)
{
    return em_secret_file_parse(&format, identity->name, identity->private_key, text, size);
}

int em_identity_create(const char *path, em_party *party, em_error *error)
{
    return em_secret_file_create(&format, party->name, party->public_key, path, error);
}

int em_identity_find(const em_identity *identity, const em_roster *roster, em_error *error)
{
    int party = em_roster_find(roster, identity->name);
    if (party < 0)
        return em_fail(
            error,
            "party '%s', whose identity this is, is not on the roster. Add the line that "
            "'empich identity' prints for it to every party's roster",
            identity->name);
    uint8_t public_key[EM_PUBLIC_KEY_BYTES];
    em_public_key(public_key, identity->private_key);
    em_wipe_stack();
    if (memcmp(public_key, roster->parties[party].public_key, sizeof public_key) != 0)
        return em_fail(error,
                       "party '%s' has the wrong key: its identity file does not match its line of "
                       "the roster. Use the right file, or give every party the line that 'empich "
                       "identity' prints for this one",
                       identity->name);
    return party;
}
