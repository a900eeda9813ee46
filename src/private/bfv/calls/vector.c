#include "private/bfv/calls/vector.h"

#include <stdlib.h>
#include <unistd.h>

static size_t piece_words(const em_session *session, bool split)
{
    return split ? em_bfv_ciphertext_part_words(session->parameters, session->place)
                 : em_bfv_ciphertext_words(session->parameters);
}

/* Fresh pages cost several times what an addition does, so pieces are used again. */
static uint64_t *take_piece(em_session *session, bool split)
{
    void **spare = session->spare[split];
    if (!spare)
        return em_bfv_allocate(piece_words(session, split) + 1); /* a part may be empty */
    session->spare[split] = *spare;
    return (uint64_t *)spare;
}

static void return_piece(em_session *session, bool split, void *piece)
{
    if (!em_session_is_open(session)) {
        free(piece);
        return;
    }
    *(void **)piece = session->spare[split];
    session->spare[split] = piece;
}

/* The kernel grants more than it has, and kills the process later. */
static bool fits(em_session *session, size_t bytes)
{
    size_t memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    if (bytes > memory)
        em_session_fail(session, MPI_ERR_NO_MEM,
                        "the vector needs %zu MiB on rank %d, whose host has %zu. Use more hosts, "
                        "or work in pieces",
                        bytes >> 20, session->place.rank, memory >> 20);
    return em_session_is_sound(session);
}

em_vector *em_vector_create_as(em_session *session, size_t length, bool split)
{
    size_t rank = (size_t)session->place.rank, ranks = (size_t)session->place.ranks;
    if (length == 0 || length > EM_MOST_CIPHERTEXTS)
        em_session_fail(session, MPI_ERR_COUNT, "a vector has from 1 to %d ciphertexts, not %zd",
                        EM_MOST_CIPHERTEXTS, length);
    size_t held = split ? length : (length + ranks - 1 - rank) / ranks;
    if (!fits(session, held * piece_words(session, split) * sizeof(uint64_t)))
        return NULL;
    em_vector *vector = malloc(sizeof *vector + held * sizeof *vector->pieces);
    if (!em_session_allocated(session, vector)) {
        free(vector);
        return NULL;
    }
    *vector = (em_vector){em_session_hold(session), length, split, .gain = 1};
    for (; vector->held < held; vector->held++) {
        vector->pieces[vector->held] = take_piece(session, split);
        if (!em_session_allocated(session, vector->pieces[vector->held])) {
            em_vector_free(vector);
            return NULL;
        }
    }
    return vector;
}

em_vector *em_vector_create(em_session *session, size_t length)
{
    em_layout layout = session->settings.layout;
    bool too_few = length < (size_t)session->place.ranks;
    return em_vector_create_as(session, length,
                               layout == EM_LAYOUT_AUTO ? too_few : layout == EM_LAYOUT_SPLIT);
}

void em_vector_free(em_vector *vector)
{
    if (!vector)
        return;
    while (vector->held > 0)
        return_piece(vector->session, vector->split, vector->pieces[--vector->held]);
    em_session_release(vector->session);
    free(vector->seeds);
    free(vector);
}

int em_vector_finish(em_session *session, const char *call, em_vector *vector,
                     EMPICH_Bfv_vector *result)
{
    bool sound = em_session_is_sound(session);
    if (result)
        *result = sound ? vector : NULL;
    if (!sound)
        em_vector_free(vector);
    return em_session_finish(session, call);
}

size_t em_vector_rounds(const em_vector *vector)
{
    return (vector->length - 1) / (size_t)vector->session->place.ranks + 1;
}

int em_vector_homes(const em_vector *vector, size_t round)
{
    size_t ranks = (size_t)vector->session->place.ranks;
    return (int)em_min_size(vector->length - round * ranks, ranks);
}

uint64_t *em_vector_room(const em_vector *vector, size_t round)
{
    if (vector->session->place.rank >= em_vector_homes(vector, round))
        return NULL;
    return vector->split ? vector->session->in_hand : vector->pieces[round];
}

static MPI_Request start_move(em_session *session, bool sends, uint64_t *words, size_t count,
                              int peer)
{
    MPI_Request request = MPI_REQUEST_NULL;
    if (sends)
        MPI_Isend(words, (int)count, MPI_UINT64_T, peer, 0, session->comm, &request);
    else
        MPI_Irecv(words, (int)count, MPI_UINT64_T, peer, 0, session->comm, &request);
    return request;
}

/* Moves a round between a split vector and whole ciphertexts: `cut` is to be spread, or `joined` is
 * to be filled. A rank with no ciphertext in the round has neither. */
static void move_round(const em_vector *vector, size_t round, bool spreads, const uint64_t *cut,
                       uint64_t *joined)
{
    em_session *session = vector->session;
    const em_bfv_parameters *parameters = session->parameters;
    int ranks = session->place.ranks, started = 0;
    for (int home = 0; home < em_vector_homes(vector, round); home++)
        session->requests[started++] =
            start_move(session, !spreads, vector->pieces[round * (size_t)ranks + (size_t)home],
                       piece_words(session, true), home);

    uint64_t *part = session->passing;
    for (em_bfv_place place = {0, ranks}; (cut || joined) && place.rank < ranks; place.rank++) {
        size_t words = em_bfv_ciphertext_part_words(parameters, place);
        if (cut)
            em_bfv_cut_ciphertext(parameters, place, part, cut);
        session->requests[started++] = start_move(session, spreads, part, words, place.rank);
        part += words;
    }
    MPI_Waitall(started, session->requests, MPI_STATUSES_IGNORE);

    part = session->passing;
    for (em_bfv_place place = {0, ranks}; joined && place.rank < ranks; place.rank++) {
        em_bfv_join_ciphertext(parameters, place, joined, part);
        part += em_bfv_ciphertext_part_words(parameters, place);
    }
}

void em_vector_store(em_vector *vector, size_t round)
{
    if (vector->split)
        move_round(vector, round, true, em_vector_room(vector, round), NULL);
}

void em_vector_fetch(const em_vector *vector, size_t round)
{
    if (vector->split)
        move_round(vector, round, false, NULL, em_vector_room(vector, round));
}

void em_vector_rearrange(em_vector *to, const em_vector *from)
{
    for (size_t round = 0; round < em_vector_rounds(from); round++) {
        if (to->split)
            move_round(to, round, true, em_vector_room(from, round), NULL);
        else
            move_round(from, round, false, NULL, em_vector_room(to, round));
    }
}

int EMPICH_Bfv_length(EMPICH_Bfv_vector vector, MPI_Count *ciphertexts, int *split)
{
    if (!vector)
        return em_session_refuse_handle(__func__);
    if (ciphertexts)
        *ciphertexts = (MPI_Count)vector->length;
    if (split)
        *split = vector->split;
    return MPI_SUCCESS;
}

int EMPICH_Bfv_free(EMPICH_Bfv_vector *vector)
{
    if (!vector)
        return em_session_refuse_handle(__func__);
    em_vector_free(*vector);
    *vector = NULL;
    return MPI_SUCCESS;
}
