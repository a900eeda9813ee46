/* Rank 0 stops at its first connection, inside MPI_Init, until the file "go" exists. Rank 1 then
 * waits for it in the start-up tree. Both say their ranks and process ids first. */
#define _GNU_SOURCE 1
#include "pattern.h"

#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

int connect(int fd, __CONST_SOCKADDR_ARG address, socklen_t size)
{
    if (address.__sockaddr__->sa_family != AF_UNIX && access("go", F_OK) != 0) {
        EXPECT(fclose(fopen("connecting", "w")) == 0);
        while (access("go", F_OK) != 0)
            usleep(1000);
    }
    return (int)syscall(SYS_connect, fd, address.__sockaddr__, size);
}

int main(void)
{
    dprintf(STDOUT_FILENO, "%s %d\n", getenv("PMI_RANK"), getpid());
    MPI_Init(NULL, NULL);
    MPI_Finalize();
    return 0;
}
