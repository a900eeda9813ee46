#ifdef HAVE_UCX
#include "net/ucx/table.h"

#include <stdlib.h>

em_ucx_stream *em_ucx_table_find(const em_ucx_wire *wire, uint64_t id)
{
    em_ucx_stream *stream;
    LIST_FOREACH(stream, &wire->buckets[id % EM_UCX_BUCKETS], bucket)
    {
        if (stream->id == id)
            return stream;
    }
    return NULL;
}

em_ucx_stream *em_ucx_table_add(em_ucx_wire *wire, uint64_t id)
{
    em_ucx_stream *stream = malloc(sizeof *stream);
    if (!stream)
        return NULL;
    *stream = (em_ucx_stream){.wire = wire, .id = id};
    em_ucx_inbox_init(&stream->inbox, &wire->unread);
    LIST_INSERT_HEAD(&wire->buckets[id % EM_UCX_BUCKETS], stream, bucket);
    wire->stream_count++;
    return stream;
}

void em_ucx_table_free(em_ucx_stream *stream)
{
    em_ucx_table_unlist(stream);
    LIST_REMOVE(stream, bucket);
    stream->wire->stream_count--;
    em_ucx_inbox_clear(&stream->inbox);
    if (stream->path)
        em_ucx_path_release(stream->path);
    free(stream->origin);
    free(stream);
}

static em_ucx_stream_list *list_of(const em_ucx_stream *stream)
{
    return stream->path ? &stream->wire->active : &stream->wire->unaccepted;
}

void em_ucx_table_list(em_ucx_stream *stream)
{
    if (stream->is_listed)
        return;
    TAILQ_INSERT_TAIL(list_of(stream), stream, list);
    stream->wire->unaccepted_count += !stream->path;
    stream->is_listed = true;
}

void em_ucx_table_unlist(em_ucx_stream *stream)
{
    if (!stream->is_listed)
        return;
    TAILQ_REMOVE(list_of(stream), stream, list);
    stream->wire->unaccepted_count -= !stream->path;
    stream->is_listed = false;
}

void em_ucx_table_visit(em_ucx_wire *wire, void (*visit)(em_ucx_stream *))
{
    for (int i = 0; i < EM_UCX_BUCKETS; i++) {
        for (em_ucx_stream *stream = LIST_FIRST(&wire->buckets[i]), *next; stream; stream = next) {
            next = LIST_NEXT(stream, bucket);
            visit(stream);
        }
    }
}
#endif
