! HEAR from Fortran, whose logicals have a true value of the compiler's choosing.
program hear_fortran
  use mpi_f08
  implicit none
  integer :: rank, ranks, product
  logical :: votes(3), every(3), some(3), odd(3)
  double precision :: sums(2)
  complex :: z

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  if (ranks /= 3) error stop 'run three ranks'

  votes = [.true., rank /= 0, .false.]
  call MPI_Allreduce(votes, every, 3, MPI_LOGICAL, MPI_LAND, MPI_COMM_WORLD)
  call MPI_Allreduce(votes, some, 3, MPI_LOGICAL, MPI_LOR, MPI_COMM_WORLD)
  call MPI_Allreduce(votes, odd, 3, MPI_LOGICAL, MPI_LXOR, MPI_COMM_WORLD)
  if (any(every .neqv. [.true., .false., .false.])) error stop 'LAND'
  if (any(some .neqv. [.true., .true., .false.])) error stop 'LOR'
  if (any(odd .neqv. [.true., .false., .false.])) error stop 'LXOR'

  call MPI_Allreduce(-(rank + 2), product, 1, MPI_INTEGER, MPI_PROD, MPI_COMM_WORLD)
  if (product /= -24) error stop 'PROD'

  sums = [2d0**900, 2d0**(-900)] * (rank + 1)
  call MPI_Allreduce(MPI_IN_PLACE, sums, 2, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD)
  if (any(sums /= [2d0**900, 2d0**(-900)] * 6)) error stop 'SUM'

  call MPI_Allreduce(cmplx(rank, -1), z, 1, MPI_COMPLEX, MPI_SUM, MPI_COMM_WORLD)
  if (z /= (3, -3)) error stop 'complex SUM'
  call MPI_Finalize()
end program
