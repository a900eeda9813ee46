! With no active request, the index that mpi_f08 returns must be MPI_UNDEFINED itself.
program mended_f08
    use mpi_f08
    implicit none
    type(MPI_Request) :: requests(2)
    integer :: which

    call MPI_Init()
    requests = MPI_REQUEST_NULL
    call MPI_Waitany(2, requests, which, MPI_STATUS_IGNORE)
    if (which /= MPI_UNDEFINED) error stop "wrong index with no active request"
    call MPI_Ibarrier(MPI_COMM_WORLD, requests(2))
    call MPI_Waitany(2, requests, which, MPI_STATUS_IGNORE)
    if (which /= 2) error stop "wrong index of the active request"
    call MPI_Finalize()
    print "(a)", "done"
end program
