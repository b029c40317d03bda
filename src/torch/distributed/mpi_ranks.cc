#include "torch/distributed/mpi_ranks.h"

#include <mpi.h>
#include <sched.h>

#include <exception>
#include <stdexcept>
#include <thread>

#include "base/numeric.h"

// No result is checked, since MPI's default is to end all ranks when a call fails.
namespace fcnseg {
namespace {

MPI_Datatype TypeOf(std::span<float> /*numbers*/) { return MPI_FLOAT; }
MPI_Datatype TypeOf(std::span<double> /*numbers*/) { return MPI_DOUBLE; }
MPI_Datatype TypeOf(std::span<std::int64_t> /*numbers*/) { return MPI_INT64_T; }

MPI_Request Post(Numbers numbers, MPI_Comm among = MPI_COMM_WORLD) {
  MPI_Request request = MPI_REQUEST_NULL;
  std::visit(
      [&](auto span) {
        MPI_Iallreduce(MPI_IN_PLACE, span.data(), static_cast<int>(span.size()), TypeOf(span),
                       MPI_SUM, among, &request);
      },
      numbers);
  return request;
}

// MPI moves data only while it is being called, and MPI_Wait would spin on a core that computing
// or another rank needs.
void Await(MPI_Request request) {
  constexpr double kSecondsOfSpinning = 50e-6;
  const Stopwatch watch;
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), done == 0;) {
    if (watch.Seconds() > kSecondsOfSpinning) {
      std::this_thread::sleep_for(std::chrono::microseconds(20));
    }
  }
}

int RanksOnMyCores(MPI_Comm host) {
  cpu_set_t mask{};
  sched_getaffinity(0, sizeof mask, &mask);
  std::vector<std::int64_t> users(CPU_SETSIZE);
  for (int core = 0; core < CPU_SETSIZE; ++core) users[core] = CPU_ISSET(core, &mask);
  Await(Post(std::span(users), host));
  return static_cast<int>(std::max<std::int64_t>(users.at(sched_getcpu() % CPU_SETSIZE), 1));
}

Seat Start() {
  int granted = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &granted);
  if (granted < MPI_THREAD_MULTIPLE) {
    throw std::runtime_error("this MPI cannot serve several threads.\nUse Open MPI 4 or later.");
  }
  Seat seat;
  MPI_Comm_rank(MPI_COMM_WORLD, &seat.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &seat.ranks);
  MPI_Comm host = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  MPI_Comm_rank(host, &seat.rank_on_host);
  seat.ranks_on_cores = RanksOnMyCores(host);
  MPI_Comm_free(&host);
  return seat;
}

class MpiRanks final : public Ranks {
 public:
  MpiRanks() : Ranks(Start()) {}

  // Finalising waits for the others. A rank that fails exits without, and mpirun ends them all.
  ~MpiRanks() override {
    if (std::uncaught_exceptions() == 0) MPI_Finalize();
  }

  std::future<void> StartSum(Numbers numbers) override {
    return std::async(std::launch::async, Await, Post(numbers));
  }
  void Sum(Numbers numbers) override { Await(Post(numbers)); }
};

}  // namespace
}  // namespace fcnseg

void FcnsegJoinMpi(std::unique_ptr<fcnseg::Ranks>& ranks) {
  ranks = std::make_unique<fcnseg::MpiRanks>();
}
