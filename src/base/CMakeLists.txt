fcnseg_library(base
  SOURCES atomic_file.cc cgroup.cc error.cc float_buffer.cc fork_guard.cc hash.cc machine.cc
          mapped_file.cc problems.cc standard_descriptors.cc text.cc thread_pool.cc types.cc
  PUBLIC fmt::fmt Threads::Threads
  PRIVATE ${XXHASH_LIBRARY})
fcnseg_test(base SOURCES base_test.cc cgroup_test.cc)
