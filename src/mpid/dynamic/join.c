/* MPI_Comm_join. The two swap port names on the program's socket, and one visits the other's port.
 * The visitor then sends one more byte, so that its failure ends the other's wait. */
#include <sys/socket.h>

#include "mpid/dynamic/connect.h"
#include "mpid/dynamic/hooks.h"
#include "mpid/dynamic/ports.h"

/* It leaves the socket's flags as they are. */
static int move(int socket, short direction, char *bytes, size_t size, em_error *error)
{
    em_patience patience = {0};
    while (size > 0) {
        ssize_t moved = direction == POLLIN
                            ? recv(socket, bytes, size, MSG_DONTWAIT)
                            : send(socket, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (moved > 0) {
            bytes += moved;
            size -= (size_t)moved;
        } else if (moved < 0 && (errno == EAGAIN || errno == EINTR)) {
            em_wait_patiently(&patience, &(struct pollfd){socket, direction, 0}, 1, error);
        } else {
            return em_fail(error, "the socket failed (%s). Both ends must call MPI_Comm_join.",
                           moved == 0 ? "end of stream" : strerror(errno));
        }
    }
    return 0;
}

static int check_visitor(const em_patience *patience, em_error *error)
{
    if (poll(&(struct pollfd){patience->subject, POLLIN, 0}, 1, 0) <= 0)
        return 0;
    return em_fail(error, "the other process could not connect to this one. Look for its error.");
}

static int meet(int socket, const char *own, const char *other, MPIR_Comm **made)
{
    bool visits = strcmp(own, other) > 0;
    em_port_bridge bridge = {
        .base = {.open = visits ? em_visit_port : em_await_visitor, .error_class = MPI_ERR_PORT},
        .port = visits ? other : own,
        .patience = {.check = visits ? NULL : check_visitor, .subject = socket}};
    int mpi_errno = em_introduce_at_port(MPIR_Process.comm_self, 0, &bridge, made);
    em_error ignored;
    if (!visits)
        em_ports_close(own);
    move(socket, visits ? POLLOUT : POLLIN, &(char){0}, 1, &ignored);
    return mpi_errno;
}

int em_join(int socket, MPIR_Comm **made)
{
    char own[EM_PORT_NAME_BYTES] = "", other[EM_PORT_NAME_BYTES];
    em_port_name name;
    em_error error;
    bool failed = em_ports_open(own, &error) || move(socket, POLLOUT, own, sizeof own, &error) ||
                  move(socket, POLLIN, other, sizeof other, &error);
    other[sizeof other - 1] = '\0';
    int mpi_errno = failed || em_ports_read_name(&name, other, &error)
                        ? em_error_of(MPI_ERR_PORT, &error)
                        : meet(socket, own, other, made);
    em_ports_close(own);
    return mpi_errno;
}
