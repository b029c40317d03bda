#include "cli/signals.h"

#include "base/mapped_file.h"
#include "base/text.h"
#include "support.h"

namespace fcnseg::testing {
namespace {

TEST(SignalsDeathTest, TruncatedMappingIsAnErrorThatNamesTheFile) {
  const TemporaryFolder directory;
  const auto path = directory.Write("big raster.tif", std::string(2 << 20, 'x'));
  const MappedFile mapped(path);
  const MappedFile copied(path, FileAccess::kCopy);
  std::filesystem::resize_file(path, 0);
  EXPECT_EQ(std::ranges::count(AsText(copied.bytes()), 'x'), 2 << 20);
  EXPECT_EXIT(
      {
        cli::ReportTruncatedMappings();
        std::exit(AsText(mapped.bytes()).back());
      },
      ::testing::ExitedWithCode(1), "error: /.*/big raster.tif: was truncated");
}

}  // namespace
}  // namespace fcnseg::testing
