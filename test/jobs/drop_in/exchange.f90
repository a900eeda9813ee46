! What exchange.c does, through MPI_IN_PLACE, whose address the program shares with the library.
program exchange
    use mpi
    implicit none
    character(len=16) :: phrase
    character(len=MPI_MAX_LIBRARY_VERSION_STRING) :: version
    integer :: words(64) = 0, rank, length, error

    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    if (rank == 0) words(:4) = transfer('a private phrase', words)
    call MPI_Allreduce(MPI_IN_PLACE, words, 64, MPI_INTEGER, MPI_BOR, MPI_COMM_WORLD, error)
    phrase = transfer(words, phrase)
    call MPI_Get_library_version(version, length, error)
    if (rank == 1) print '(2a/a)', 'received ', phrase(3:), version(:length)
    call MPI_Finalize(error)
end program
