#include "interop/checkpoint.h"

#include <numeric>

#include "base/mapped_file.h"
#include "base/text.h"
#include "modelfile/download.h"
#include "support.h"

namespace fcnseg::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;  // NOLINT(google-build-using-namespace)
using ::testing::ElementsAre;
using ::testing::HasSubstr;

// make.py, which lies beside them, says what they hold.
std::vector<fs::path> Samples() {
  std::vector<fs::path> files;
  for (const auto& entry : fs::directory_iterator(FIXTURES "/checkpoints")) {
    if (entry.is_regular_file() && entry.path().extension() != ".py") files.push_back(entry);
  }
  std::ranges::sort(files);
  return files;
}

// From a copy of exactly that size, so that a sanitizer sees any read past its end.
Checkpoint Parse(const std::string& contents) {
  const auto copy = std::make_shared<std::vector<char>>(contents.begin(), contents.end());
  return ParseCheckpoint({std::as_bytes(std::span(*copy)), copy});
}

auto IsRefusedFor(const std::string& fault) {
  return ::testing::ThrowsMessage<std::invalid_argument>(HasSubstr(fault));
}

TEST(Checkpoint, EveryFormatGivesTheSameTensors) {
  std::vector<float> counting(24);
  std::ranges::iota(counting, 0);
  ASSERT_GT(Samples().size(), 20);
  for (const fs::path& file : Samples()) {
    SCOPED_TRACE(file);
    const Weights tensors = ReadCheckpoint(file).tensors;
    ASSERT_EQ(tensors.size(), 2);
    EXPECT_EQ(tensors.at("conv.weight").shape(), (Shape{2, 3, 2, 2}));
    EXPECT_THAT(tensors.at("conv.weight").values(), ::testing::ElementsAreArray(counting));
    EXPECT_THAT(tensors.at("conv.bias").values(), ElementsAre(-1, 0.5));
  }
  EXPECT_FALSE(fs::exists("pickle-was-run"));
}

TEST(Checkpoint, KeepsStoredClasses) {
  const Checkpoint checkpoint = ReadCheckpoint(FIXTURES "/checkpoints/training.pth");
  EXPECT_THAT(checkpoint.class_names, ElementsAre("sky", "caf\xC3\xA9"));
  EXPECT_THAT(checkpoint.class_colours, ElementsAre(Rgb{1, 2, 3}, Rgb{250, 5, 6}));
}

TEST(Checkpoint, EveryCutIsRefused) {
  for (const fs::path& file : Samples()) {
    const std::string whole = ReadText(file);
    for (std::size_t size = 0; size < whole.size(); ++size) {
      ASSERT_ANY_THROW(std::ignore = Parse(whole.substr(0, size))) << file << " at " << size;
    }
  }
}

TEST(Checkpoint, AFlippedWeightFailsItsChecksum) {
  std::string zip = ReadText(FIXTURES "/checkpoints/plain.pth");
  zip[zip.find("\x00\x00\xB8\x41"s)] = 1;  // 23, as a float.
  EXPECT_THAT([&] { return Parse(zip); }, IsRefusedFor("checksum"));
}

TEST(Checkpoint, AbsurdClaimsAreRefused) {
  const std::string legacy = ReadText(FIXTURES "/checkpoints/plain-legacy.pth");
  const auto replaced = [&](const std::string& from, const std::string& to) {
    return std::string(legacy).replace(legacy.find(from), from.size(), to);
  };
  const std::string shape = "K\x02K\x03K\x02K\x02t";
  const std::string huge = "J\xFF\xFF\xFF\x7F";
  EXPECT_THAT([&] { return Parse(replaced(shape, huge + huge + huge + huge + "t")); },
              IsRefusedFor("conv.weight claims more values"));
  EXPECT_THAT([&] { return Parse(replaced(shape, "K\x03K\x03K\x02K\x02t")); },
              IsRefusedFor("conv.weight lies outside"));
  EXPECT_THAT([] { return Parse("\x80\x04\x8E\xFF\xFF\xFF\xFF\xFF\xFF\xFF\x7F"); },
              IsRefusedFor("cut short"));
  EXPECT_THAT([] { return Parse("\x80\x02" + std::string(4'000'000, '(')); },
              IsRefusedFor("opcodes"));
}

TEST(Checkpoint, ADeepSafetensorsHeaderIsRefused) {
  const std::string header = "{\"a\":" + std::string((1 << 21) - 5, '[');
  EXPECT_THAT([&] { return Parse("\0\0\x20\0\0\0\0\0"s + header); },
              IsRefusedFor("million values"));
}

TEST(Checkpoint, AModuleThatHoldsItselfEnds) {
  // o = Module(); o.state = {"_modules": {"a": o, "b": o}}
  const std::string cycle =
      "\x80\x02"
      "cm\nModule\n)Rq\x01}U\x08_modules}(U\x01"
      "ah\x01U\x01"
      "bh\x01usb.";
  EXPECT_THAT([&] { return Parse(cycle); }, IsRefusedFor("too long"));
}

TEST(Checkpoint, ReadsPython2sOrderedDicts) {
  // OrderedDict([["w", array([1.0], "f4")]]), with its bytes as a string.
  const std::string pickle =
      "\x80\x02"
      "cc\nOrderedDict\n](](U\x01wcn\n_reconstruct\n)R(K\x01K\x01\x85"
      "cn\ndtype\nU\x02"
      "f4\x85R\x89U\x04\x00\x00\x80\x3Ftbee\x85R."s;
  EXPECT_THAT(Parse(pickle).tensors.at("w").values(), ElementsAre(1));
}

void Mutate(std::string& bytes, const std::string& other, Random& random) {
  const auto place = [&](const std::string& in) { return random.Bits() % in.size(); };
  const std::size_t at = place(bytes);
  switch (random.Between(0, 4)) {
    case 0:
      bytes[at] = static_cast<char>(random.Bits());
      break;
    case 1:
      bytes.replace(at, 4, random.Chance(0.5) ? "\xFF\xFF\xFF\x7F"s : "\0\0\0\0"s);
      break;
    case 2:
      bytes.erase(std::max<std::size_t>(at, 1), random.Between(1, 8));
      break;
    case 3:
      bytes.insert(at, other, place(other), random.Between(1, 40));
      break;
    default:
      bytes[at] = static_cast<char>(bytes[at] + random.Between(-2, 2));
  }
}

// Most telling under the sanitizers. FCNSEG_FUZZ_ROUNDS makes it longer.
TEST(Checkpoint, SurvivesMutation) {
  std::vector<std::string> samples;
  for (const fs::path& file : Samples()) samples.push_back(ReadText(file));
  const int rounds =
      ParseNumber<int>(EnvironmentValue("FCNSEG_FUZZ_ROUNDS").value_or("")).value_or(30'000);
  int accepted = 0;
  for (int round = 0; round < rounds; ++round) {
    Random random(round, Purpose::kSynthetic);
    std::string bytes = samples[round % samples.size()];
    for (int changes = random.Between(1, 4); changes > 0; --changes) {
      Mutate(bytes, samples[random.Bits() % samples.size()], random);
    }
    Weights tensors;
    try {
      tensors = Parse(bytes).tensors;
    } catch (const std::exception&) {
      continue;
    }
    ++accepted;
    for (const auto& [name, tensor] : tensors) {
      ASSERT_LE(tensor.values().size(), bytes.size() + 250'000) << "round " << round;
      std::ignore = tensor.IsFinite();
    }
  }
  // Both outcomes must be common, or the mutations test little.
  EXPECT_GT(accepted, rounds / 50);
  EXPECT_LT(accepted, rounds / 2);
}

}  // namespace
}  // namespace fcnseg::testing
