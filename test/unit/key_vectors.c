/* The library plays both ends of test/data/key-vectors.txt, byte for byte. */
#include "../support/tunnel_end.h"
#include "../support/vectors.h"

#define VECTOR(name) read_vector("key-vectors.txt", name)

static party taker, giver;

static void load(party *p, const char *private_key, const party *other)
{
    memcpy(p->private_key, VECTOR(private_key).at, EM_KEY_BYTES);
    em_public_key(p->public_key, p->private_key);
    p->config.terms.job_id = "c8c8c8c8c8c8c8c8c8c8c8c8c8c8c8c8";
    p->config.terms.job_size = 8;
    p->config.terms.peer_public_key = other->public_key;
}

static void expect_and_pass(end *from, end *to, const char *name)
{
    uint8_t sent[256];
    byte_string expected = VECTOR(name);
    step_end(from);
    CHECK(recv(from->network, sent, sizeof sent, MSG_DONTWAIT) == (ssize_t)expected.size);
    CHECK(memcmp(sent, expected.at, expected.size) == 0);
    CHECK(write(to->network, sent, expected.size) == (ssize_t)expected.size);
}

static void test_the_control_connection(void)
{
    recorded_key = VECTOR("taker_ephemeral_key");
    end proxy = make_end(true, &taker.config), mpiexec = make_end(false, &giver.config);
    recorded_key = VECTOR("giver_ephemeral_key");
    expect_and_pass(&proxy, &mpiexec, "claim_and_hello");
    expect_and_pass(&mpiexec, &proxy, "answer");
    expect_and_pass(&proxy, &mpiexec, "proof");
    expect_and_pass(&mpiexec, &proxy, "secret_record");
    step_end(&proxy);
    CHECK(memcmp(taker.job_secret, giver.job_secret, EM_KEY_BYTES) == 0);
    free_end(&proxy);
    free_end(&mpiexec);
}

static em_handshake_terms terms_of_step(const party *p)
{
    em_handshake_terms terms = p->config.terms;
    terms.purpose = EM_PURPOSE_WRAP;
    terms.listener_id = PROXY_ID;
    terms.job_id = "42.0";
    return terms;
}

static void test_the_wrapped_secret(void)
{
    static em_session scratch;
    uint8_t wrapped[EM_WRAPPED_KEY_BYTES], key[EM_KEY_BYTES], weak[EM_PUBLIC_KEY_BYTES] = {0};
    em_handshake_terms parent = terms_of_step(&giver), child = terms_of_step(&taker);
    CHECK(em_handshake_wrap(&scratch, &parent, giver.job_secret, wrapped));
    CHECK(memcmp(wrapped, VECTOR("wrapped_secret").at, sizeof wrapped) == 0);
    CHECK(em_handshake_unwrap(&scratch, &child, wrapped, key));
    CHECK(memcmp(key, giver.job_secret, sizeof key) == 0);
    for (size_t at = 0; at < sizeof wrapped; at++) {
        wrapped[at] ^= 0x80;
        CHECK(!em_handshake_unwrap(&scratch, &child, wrapped, key));
        wrapped[at] ^= 0x80;
    }
    child.peer_public_key = taker.public_key;
    CHECK(!em_handshake_unwrap(&scratch, &child, wrapped, key));
    parent.peer_public_key = weak;
    CHECK(!em_handshake_wrap(&scratch, &parent, giver.job_secret, wrapped));
}

int main(void)
{
    introduce(&taker, &giver, NULL);
    load(&taker, "taker_private_key", &giver);
    load(&giver, "giver_private_key", &taker);
    memcpy(giver.job_secret, VECTOR("job_secret").at, EM_KEY_BYTES);
    test_the_control_connection();
    test_the_wrapped_secret();
    return 0;
}
