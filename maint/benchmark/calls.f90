! The timed calls, through the mpi_f08 module. bindings.h describes the batch.
subroutine em_run_in_fortran(batch) bind(c)
    use, intrinsic :: iso_c_binding
    use mpi_f08
    implicit none

    type, bind(c) :: em_batch
        type(c_ptr) :: send, receive
        integer(c_size_t) :: send_bytes, receive_bytes
        integer(c_long) :: iterations
        integer(c_int) :: call, count, datatype, op, request, peer, sends_first
    end type
    enum, bind(c)
        enumerator :: pingpong, allreduce, iallreduce, bcast, ibcast, alltoall, ialltoall
        enumerator :: gather, igather, persistent
    end enum
    integer, parameter :: tag = 1

    type(em_batch), intent(in) :: batch
    integer(c_int8_t), pointer, contiguous, asynchronous :: send(:), receive(:), broadcast(:)
    type(MPI_Datatype) :: datatype
    type(MPI_Op) :: op
    type(MPI_Request) :: request
    integer(c_long) :: i

    call c_f_pointer(batch%send, send, [batch%send_bytes])
    call c_f_pointer(batch%receive, receive, [batch%receive_bytes])
    broadcast => receive
    if (batch%sends_first /= 0) broadcast => send
    datatype%MPI_VAL = batch%datatype
    op%MPI_VAL = batch%op
    request%MPI_VAL = batch%request

    do i = 1, batch%iterations
        select case (batch%call)
        case (pingpong)
            if (batch%sends_first /= 0) call send_to_peer()
            call MPI_Recv(receive, batch%count, datatype, batch%peer, tag, MPI_COMM_WORLD, &
                          MPI_STATUS_IGNORE)
            if (batch%sends_first == 0) call send_to_peer()
        case (allreduce)
            call MPI_Allreduce(send, receive, batch%count, datatype, op, MPI_COMM_WORLD)
        case (iallreduce)
            call MPI_Iallreduce(send, receive, batch%count, datatype, op, MPI_COMM_WORLD, request)
            call MPI_Wait(request, MPI_STATUS_IGNORE)
        case (bcast)
            call MPI_Bcast(broadcast, batch%count, datatype, batch%peer, MPI_COMM_WORLD)
        case (ibcast)
            call MPI_Ibcast(broadcast, batch%count, datatype, batch%peer, MPI_COMM_WORLD, request)
            call MPI_Wait(request, MPI_STATUS_IGNORE)
        case (alltoall)
            call MPI_Alltoall(send, batch%count, datatype, receive, batch%count, datatype, &
                              MPI_COMM_WORLD)
        case (ialltoall)
            call MPI_Ialltoall(send, batch%count, datatype, receive, batch%count, datatype, &
                               MPI_COMM_WORLD, request)
            call MPI_Wait(request, MPI_STATUS_IGNORE)
        case (gather)
            call MPI_Gather(send, batch%count, datatype, receive, batch%count, datatype, &
                            batch%peer, MPI_COMM_WORLD)
        case (igather)
            call MPI_Igather(send, batch%count, datatype, receive, batch%count, datatype, &
                             batch%peer, MPI_COMM_WORLD, request)
            call MPI_Wait(request, MPI_STATUS_IGNORE)
        case (persistent)
            call MPI_Start(request)
            call MPI_Wait(request, MPI_STATUS_IGNORE)
        end select
    end do

contains

    subroutine send_to_peer()
        call MPI_Send(send, batch%count, datatype, batch%peer, tag, MPI_COMM_WORLD)
    end subroutine

end subroutine
