! Two rounds in which only the odd ranks make a communicator.
program sessions_f08
    use mpi_f08
    implicit none
    type(MPI_Session) :: session
    type(MPI_Group) :: everyone, odd
    type(MPI_Comm) :: comm
    type(MPI_File) :: file
    integer :: round, rank, total

    do round = 1, 2
        call MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, session)
        call MPI_Group_from_session_pset(session, "mpi://WORLD", everyone)
        call MPI_Group_rank(everyone, rank)
        call MPI_Group_incl(everyone, 2, [1, 3], odd)
        if (mod(rank, 2) == 1) then
            call MPI_Comm_create_from_group(odd, "odd", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, comm)
            total = rank
            call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, comm)
            if (total /= 4) error stop "wrong sum"
            call MPI_File_open(comm, "file", MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, file)
            call MPI_File_write_ordered(file, rank, 1, MPI_INTEGER, MPI_STATUS_IGNORE)
            call MPI_File_read_at(file, int(4 * (rank / 2), MPI_OFFSET_KIND), total, 1, &
                                  MPI_INTEGER, MPI_STATUS_IGNORE)
            if (total /= rank) error stop "wrong file"
            call MPI_File_close(file)
            call MPI_Comm_free(comm)
        end if
        call MPI_Group_free(odd)
        call MPI_Group_free(everyone)
        call MPI_Session_finalize(session)
    end do
    if (rank == 1) print '(a)', "done"
end program
