! Kinds, strings and handlers through mpif.h, the mpi module and mpi_f08, on three ranks. Needs -cpp.
! An argument picks one case.
#ifdef STOCK
#define MPI_MAX_PSET_NAME_LEN 255
#endif
module checks
    implicit none
    integer, parameter :: n = 300
    integer :: me, noted_file
contains
    logical function wants(name)
        character(len=*), intent(in) :: name
        character(len=30) :: chosen
        call get_command_argument(1, chosen)
        wants = chosen == "" .or. chosen == name
    end function

    subroutine expect(holds, what)
        logical, intent(in) :: holds
        character(len=*), intent(in) :: what
        if (.not. holds) error stop "failed: "//what
    end subroutine

    subroutine note_file(file, error)
        integer :: file, error
        if (error /= 0) noted_file = file
    end subroutine

    subroutine note_file_f08(file, error)
        use mpi_f08, only: MPI_File
        type(MPI_File) :: file
        integer :: error
        call note_file(file%MPI_VAL, error)
    end subroutine
end module

#define HANDLE(kind) integer
#define NOTE_FILE note_file
subroutine through_mpif_h()
    use checks
    implicit none
    include "mpif.h"
#include "fortran_interface.inc"
    if (wants("short_string")) then
        call MPI_Get_library_version(name(1:5), length, e)
        call expect(name(1:5) == "MPICH" .and. length > 100, "a string too short for the answer")
    end if
end subroutine

subroutine through_mpi()
    use checks
    use mpi
    implicit none
#include "fortran_interface.inc"
end subroutine

#undef HANDLE
#undef NOTE_FILE
#define HANDLE(kind) type(kind)
#define NOTE_FILE note_file_f08
subroutine through_mpi_f08()
    use checks
    use mpi_f08
    implicit none
#include "fortran_interface.inc"
end subroutine

subroutine undefined_index()
    use checks
    use mpi_f08
    implicit none
    type(MPI_Request) :: requests(2)
    integer :: which
    requests = MPI_REQUEST_NULL
    call MPI_Waitany(2, requests, which, MPI_STATUS_IGNORE)
    call expect(which == MPI_UNDEFINED, "the index with no active request")
    call MPI_Ibarrier(MPI_COMM_WORLD, requests(2))
    call MPI_Waitany(2, requests, which, MPI_STATUS_IGNORE)
    call expect(which == 2, "the index of the active request")
end subroutine

subroutine automatic_buffer()
    use, intrinsic :: iso_c_binding, only: c_ptr
    use checks
    use mpi_f08
    implicit none
    integer :: sent(n), received(n), size
    type(c_ptr) :: address
    sent = 7
    call MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0)
    call MPI_Bsend(sent, n, MPI_INTEGER, 0, 0, MPI_COMM_SELF)
    call MPI_Recv(received, n, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE)
    call MPI_Buffer_detach(address, size)
    call expect(all(received == 7), "a buffered message")
end subroutine

#ifndef STOCK
subroutine widest_sizes()
    use checks
    use mpi, only: sizeof_mpi => MPI_Sizeof
    use mpi_f08, only: sizeof_f08 => MPI_Sizeof
    implicit none
    integer :: sizes(4), e
    call sizeof_mpi(1_16, sizes(1), e)
    call sizeof_mpi(1.0_16, sizes(2), e)
    call sizeof_mpi((1.0_16, 0), sizes(3), e)
    call sizeof_f08(1_16, sizes(4))
    call expect(all(sizes == [16, 16, 32, 16]), "sizes")
end subroutine
#endif

program fortran_interfaces
    use checks
    use mpi_f08
    implicit none
    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, me)
    call through_mpif_h()
    call through_mpi()
    call through_mpi_f08()
    if (wants("undefined_index")) call undefined_index()
    if (wants("automatic_buffer")) call automatic_buffer()
#ifndef STOCK
    call widest_sizes()
#endif
    call MPI_Finalize()
    if (me == 0) print "(a)", "done"
end program
