#include "base/cgroup.h"

#include <map>

#include "support.h"

namespace fcnseg::testing {
namespace {

using ::testing::FieldsAre;

constexpr std::int64_t kUnlimited = CgroupLimits::kUnlimited;
constexpr const char* kV2Mount =
    "30 23 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n";

CgroupLimits ReadLimitsFromFiles(const std::map<std::string, std::string>& files) {
  const TemporaryFolder root;
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ignore = root.Write(name, text);
  }
  return ReadCgroupLimits(root.path());
}

TEST(CgroupLimits, AreAbsentWithoutFilesOrLimits) {
  EXPECT_THAT(ReadLimitsFromFiles({}), FieldsAre(kUnlimited, kUnlimited));
  EXPECT_THAT(ReadLimitsFromFiles({{"proc/self/cgroup", "0::/\n"},
                                   {"proc/self/mountinfo", kV2Mount},
                                   {"sys/fs/cgroup/memory.max", "max\n"},
                                   {"sys/fs/cgroup/cpu.max", "max 100000\n"}}),
              FieldsAre(kUnlimited, kUnlimited));
}

TEST(CgroupLimits, AreTheLowestAmongTheAncestorsInV2) {
  EXPECT_THAT(ReadLimitsFromFiles({{"proc/self/cgroup", "0::/jobs/job:7/task\n"},
                                   {"proc/self/mountinfo", kV2Mount},
                                   {"sys/fs/cgroup/jobs/memory.max", "9000\n"},
                                   {"sys/fs/cgroup/jobs/cpu.max", "250000 100000\n"},
                                   {"sys/fs/cgroup/jobs/job:7/memory.max", "4000\n"},
                                   {"sys/fs/cgroup/jobs/job:7/task/memory.max", "max\n"},
                                   {"sys/fs/cgroup/jobs/job:7/task/cpu.max", "800000 100000\n"},
                                   {"sys/fs/cgroup/jobs/other/memory.max", "10\n"}}),
              FieldsAre(4000, 3));
}

TEST(CgroupLimits, FollowEachControllersOwnHierarchyInV1) {
  EXPECT_THAT(
      ReadLimitsFromFiles(
          {{"proc/self/cgroup", "5:cpuset:/other\n4:memory:/slurm/job\n3:cpu,cpuacct:/a\n0::/\n"},
           {"proc/self/mountinfo",
            "40 36 0:36 / /my\\040groups/memory rw - cgroup cgroup rw,memory\n"
            "41 36 0:37 / /groups/cpu,cpuacct rw shared:9 - cgroup cgroup rw,cpu,cpuacct\n"},
           {"my groups/memory/slurm/memory.limit_in_bytes", "5000\n"},
           {"my groups/memory/slurm/job/memory.limit_in_bytes", "9223372036854771712\n"},
           {"groups/cpu,cpuacct/cpu.cfs_quota_us", "-1\n"},
           {"groups/cpu,cpuacct/cpu.cfs_period_us", "100000\n"},
           {"groups/cpu,cpuacct/a/cpu.cfs_quota_us", "100000\n"},
           {"groups/cpu,cpuacct/a/cpu.cfs_period_us", "50000\n"},
           {"groups/cpu,cpuacct/other/cpu.cfs_quota_us", "1000\n"},
           {"groups/cpu,cpuacct/other/cpu.cfs_period_us", "50000\n"}}),
      FieldsAre(5000, 2));
}

TEST(CgroupLimits, AreFoundWhereAContainerMountsOnlyItsOwnGroup) {
  EXPECT_THAT(ReadLimitsFromFiles(
                  {{"proc/self/cgroup", "4:memory:/docker/abc/inner\n"},
                   {"proc/self/mountinfo",
                    "40 36 0:36 /docker/abc /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n"},
                   {"sys/fs/cgroup/memory/memory.limit_in_bytes", "8000\n"},
                   {"sys/fs/cgroup/memory/inner/memory.stat",
                    "cache 5\nhierarchical_memory_limit 7000\nhierarchical_memsw_limit 9\n"}}),
              FieldsAre(7000, kUnlimited));
}

}  // namespace
}  // namespace fcnseg::testing
