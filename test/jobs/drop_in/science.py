"""Solves a system with PETSc and writes one HDF5 file from all ranks. Then does as exchange.py."""

import runpy
from pathlib import Path

import h5py
import numpy
from mpi4py import MPI
from petsc4py import PETSc

SIZE = 200
world = MPI.COMM_WORLD

laplacian = PETSc.Mat().createAIJ([SIZE, SIZE], nnz=3)
first, end = laplacian.getOwnershipRange()
assert 0 < end - first < SIZE
for row in range(first, end):
    for column in range(max(row - 1, 0), min(row + 2, SIZE)):
        laplacian[row, column] = 2 if row == column else -1
laplacian.assemble()
solution, load = laplacian.createVecs()
load.set(2)
solver = PETSc.KSP().create()
solver.setOperators(laplacian)
solver.setType("preonly")
solver.getPC().setType("lu")
solver.getPC().setFactorSolverType("mumps")  # which calls MPI from Fortran
solver.solve(load, solution)

with h5py.File("solution.h5", "w", driver="mpio", comm=world) as file:
    dataset = file.create_dataset("x", (SIZE,), "f8")
    with dataset.collective:
        dataset[first:end] = solution.array
world.Barrier()
with h5py.File("solution.h5", "r", driver="mpio", comm=world) as file:
    place = numpy.arange(1, SIZE + 1)
    assert numpy.allclose(file["x"][:], place * (SIZE + 1 - place))

runpy.run_path(str(Path(__file__).with_name("exchange.py")))
