# Optional: without it, training has one rank. Only MPI's C interface is used.
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI COMPONENTS CXX)
