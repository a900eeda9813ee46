/* Two launcher tunnels joined by socket pairs, with the test as the network between them. */
#include <string.h>

#include "../support/tunnel_end.h"

#define TEXT "PASSWORD=swordfish"
#define TEXT_FRAME_BYTES (sizeof TEXT + EM_RECORD_OVERHEAD)

typedef struct {
    uint8_t bytes[256];
    size_t size;
} packet;

static party proxy_keys, mpiexec_keys;

static packet take(int fd)
{
    packet p = {0};
    ssize_t size = recv(fd, p.bytes, sizeof p.bytes, MSG_DONTWAIT);
    p.size = size > 0 ? (size_t)size : 0;
    return p;
}

/* Gives `e` the packet, and returns what it sends to the network. */
static packet feed(end *e, packet p)
{
    (void)send(e->network, p.bytes, p.size, MSG_NOSIGNAL);
    step_end(e);
    return take(e->network);
}

static void open_both(end *proxy, end *mpiexec)
{
    *proxy = make_end(true, &proxy_keys.config);
    *mpiexec = make_end(false, &mpiexec_keys.config);
    packet proof = feed(proxy, feed(mpiexec, feed(proxy, (packet){0})));
    CHECK(mpiexec->tunnel->state == EM_TUNNEL_AWAITS_PROOF);
    packet secret = feed(mpiexec, proof);
    CHECK(!memmem(secret.bytes, secret.size, mpiexec_keys.job_secret, EM_KEY_BYTES));
    memset(proxy_keys.job_secret, 0, EM_KEY_BYTES);
    feed(proxy, secret);
    CHECK(memcmp(proxy_keys.job_secret, mpiexec_keys.job_secret, EM_KEY_BYTES) == 0);
    CHECK(mpiexec->tunnel->state == EM_TUNNEL_VERIFIED && mpiexec->tunnel->proxy_id == PROXY_ID);
    proxy->hydra = em_tunnel_attach(proxy->tunnel);
    mpiexec->hydra = em_tunnel_attach(mpiexec->tunnel);
}

static packet seal_text(end *e)
{
    CHECK(write(e->hydra, TEXT, sizeof TEXT) == sizeof TEXT);
    packet p = feed(e, (packet){0});
    CHECK(p.size == TEXT_FRAME_BYTES && !memmem(p.bytes, p.size, "swordfish", 9));
    return p;
}

static void expect_text(end *e, packet p)
{
    feed(e, p);
    packet got = take(e->hydra);
    CHECK(got.size == sizeof TEXT && memcmp(got.bytes, TEXT, sizeof TEXT) == 0);
}

static void wait_out(end *e)
{
    for (int second = 0; second <= em_tunnel_wait_limit(e->tunnel->config); second++)
        em_tunnel_tick(e->tunnel);
}

/* Hydra must see the end of its stream, and not one byte before it. */
static void expect_end(end *e, packet p)
{
    char byte;
    feed(e, p);
    wait_out(e);
    CHECK(recv(e->hydra, &byte, 1, MSG_DONTWAIT) == 0);
}

enum { NONE, REPLAY, DROP, REFLECT, CUT, FLIP };

static void test_record(int fault, size_t bit)
{
    end proxy, mpiexec;
    open_both(&proxy, &mpiexec);
    packet first = seal_text(&mpiexec), second = seal_text(&mpiexec);
    if (fault == NONE || fault == REPLAY)
        expect_text(&proxy, first);
    if (fault == NONE) {
        wait_out(&proxy); /* a quiet tunnel stays open */
        expect_text(&proxy, second);
        expect_text(&mpiexec, seal_text(&proxy));
    } else {
        first.size -= fault == CUT;
        first.bytes[bit / 8] ^= (uint8_t)((fault == FLIP) << bit % 8);
        expect_end(fault == REFLECT ? &mpiexec : &proxy, fault == DROP ? second : first);
    }
    free_end(&proxy);
    free_end(&mpiexec);
}

static void test_last_record(bool is_dropped)
{
    end proxy, mpiexec;
    open_both(&proxy, &mpiexec);
    packet last = seal_text(&mpiexec);
    wait_out(&mpiexec);
    packet filler = feed(&mpiexec, (packet){0});
    CHECK(filler.size == EM_RECORD_OVERHEAD);
    if (is_dropped) {
        expect_end(&proxy, filler);
    } else {
        expect_text(&proxy, last);
        feed(&proxy, filler);
        wait_out(&mpiexec);
        expect_text(&proxy, seal_text(&mpiexec));
    }
    free_end(&proxy);
    free_end(&mpiexec);
}

static void test_other_terms_get_no_answer(em_tunnel_config other)
{
    end proxy = make_end(true, &other), mpiexec = make_end(false, &mpiexec_keys.config);
    CHECK(feed(&mpiexec, feed(&proxy, (packet){0})).size == 0);
    CHECK(mpiexec.tunnel->state == EM_TUNNEL_REJECTED);
    free_end(&proxy);
    free_end(&mpiexec);
}

static void test_a_recorded_or_idle_connection_is_rejected(void)
{
    end proxy = make_end(true, &proxy_keys.config), first = make_end(false, &mpiexec_keys.config);
    end second = make_end(false, &mpiexec_keys.config),
        idle = make_end(false, &mpiexec_keys.config);
    packet hello = feed(&proxy, (packet){0}), proof = feed(&proxy, feed(&first, hello));
    feed(&second, hello);
    CHECK(feed(&second, proof).size == 0 && second.tunnel->state == EM_TUNNEL_REJECTED);
    feed(&first, proof);
    CHECK(first.tunnel->state == EM_TUNNEL_VERIFIED);
    wait_out(&idle);
    CHECK(em_tunnel_is_finished(idle.tunnel));
    free_end(&proxy);
    free_end(&first);
    free_end(&second);
    free_end(&idle);
}

static void test_a_ticket_is_one_plain_word(void)
{
    static em_ticket sent = {.ranks = 3,
                             .timeout = 9,
                             .trust = EM_TRUST_KEY_FILE,
                             .value = "/a b/$(x)';%41,\xc3\xa9\n"},
                     got;
    static char text[EM_TICKET_MAX_BYTES];
    em_ticket_draw_job_id(&sent);
    em_ticket_format(&sent, text);
    CHECK(strcmp(text + 2 + EM_JOB_ID_DIGITS,
                 ",3,9,file:/a%20b/%24%28x%29%27%3B%2541%2C%C3%A9%0A") == 0);
    CHECK(em_ticket_parse(&got, text) && strcmp(got.value, sent.value) == 0);
    CHECK(strcmp(got.job_id, sent.job_id) == 0 && got.ranks == 3 && got.timeout == 9);
    text[strlen(text) - 1] = '\0';
    CHECK(!em_ticket_parse(&got, text) && !em_ticket_parse(&got, ""));
}

/* Whoever has read the ticket can make a claim, but holds no announced private key. */
static void test_wrong_keys_and_terms(void)
{
    static const uint8_t wrong[EM_KEY_BYTES] = {[1] = 9};
    em_tunnel_config right = proxy_keys.config, other[] = {right, right, right, right, right};
    other[0].terms.private_key = wrong;
    other[0].terms.key = right.terms.key ? wrong : NULL;
    other[1].terms.job_id = "another job";
    other[2].terms.job_size++;
    other[3].terms.purpose = EM_PURPOSE_RANKS;
    other[4].claim_key = wrong;
    for (size_t i = 0; i < sizeof other / sizeof *other; i++)
        test_other_terms_get_no_answer(other[i]);
}

static void test_a_weak_public_key_opens_nothing(void)
{
    introduce(&proxy_keys, &mpiexec_keys, NULL);
    memset(proxy_keys.public_key, 0, EM_PUBLIC_KEY_BYTES);
    test_other_terms_get_no_answer(proxy_keys.config);
}

static void test_all_with(const uint8_t *shared_key)
{
    introduce(&proxy_keys, &mpiexec_keys, shared_key);
    for (int fault = NONE; fault < FLIP; fault++)
        test_record(fault, 0);
    for (size_t bit = 0; bit < 8 * TEXT_FRAME_BYTES; bit++)
        test_record(FLIP, bit);
    test_last_record(false);
    test_last_record(true);
    test_wrong_keys_and_terms();
    test_a_recorded_or_idle_connection_is_rejected();
}

int main(void)
{
    test_all_with(NULL);
    test_all_with((const uint8_t[EM_KEY_BYTES]){1});
    test_a_weak_public_key_opens_nothing();
    test_a_ticket_is_one_plain_word();
    return 0;
}
