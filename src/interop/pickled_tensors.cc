#include "interop/pickled_tensors.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <optional>
#include <ranges>
#include <utility>

#include "interop/byte_reader.h"
#include "interop/stored_config.h"

namespace fcnseg {
namespace {

using Kind = Pickled::Kind;

constexpr std::int64_t kMaxEntries = 1'000'000;

// Calls visit(key, value) for each entry of a dict. A key that is no string is empty.
void ForEachEntry(const Pickled& dict, const auto& visit) {
  const auto offer = [&](const Pickled& key, const Pickled& value) {
    visit(key.is_string() ? key.text : std::string_view(), value);
  };
  if (dict.kind != Kind::kDict && dict.kind != Kind::kCall) return;
  for (std::size_t i = 0; i < dict.items.size(); i += 2) offer(dict[i], dict[i + 1]);
  // Python 2 passed an OrderedDict its pairs.
  if (!dict.IsCallOf("OrderedDict")) return;
  for (const Pickled* pair : dict.Argument(0).items) offer((*pair)[0], (*pair)[1]);
}

const Pickled* Find(const Pickled* dict, std::string_view wanted) {
  const Pickled* found = nullptr;
  if (dict == nullptr) return found;
  ForEachEntry(*dict, [&](std::string_view key, const Pickled& value) {
    if (key == wanted) found = &value;
  });
  return found;
}

Shape Integers(const Pickled& sequence) {
  RequireSound(sequence.items.size() <= kMaxAxes, "a tensor has too many axes");
  Shape integers;
  for (const Pickled* item : sequence.items) {
    RequireSound(item->kind == Kind::kInteger && item->integer >= 0, "a shape is malformed");
    integers.push_back(item->integer);
  }
  return integers;
}

// Protocol 2 has no bytes, and so writes them as the text that they would be in Latin-1.
SharedBytes FromLatin1(std::string_view utf8) {
  const auto bytes = std::make_shared<std::vector<std::byte>>();
  bytes->reserve(utf8.size());
  for (std::size_t i = 0; i < utf8.size(); ++i) {
    auto byte = static_cast<std::byte>(utf8[i]);
    if (byte >= std::byte{0x80} && i + 1 < utf8.size()) {
      byte = (byte << 6) | (static_cast<std::byte>(utf8[++i]) & std::byte{0x3F});
    }
    bytes->push_back(byte);
  }
  return {*bytes, bytes};
}

// Gathers the tensors under one object. Shared references could make a small pickle stand for any
// number of them, so all work is counted.
class Collector {
 public:
  Collector(const SharedBytes& file, const StorageSource& storages)
      : file_(file),
        storages_(storages),
        bytes_left_(4.0 * static_cast<double>(file.bytes.size()) + 1e6) {}

  Weights Collect(const Pickled& dict) {
    Visit(dict, "");
    return std::exchange(tensors_, {});
  }

 private:
  void Visit(const Pickled& object, const std::string& prefix) {
    const auto add = [&](std::string_view key, const Pickled& value) {
      if (auto tensor = Decode(Name(prefix, key), value))
        tensors_.emplace(Name(prefix, key), *tensor);
    };
    const Pickled& attributes = object.State();
    const Pickled* modules = Find(&attributes, "_modules");
    Spend(attributes);
    if (modules == nullptr) return ForEachCounted(object, add);

    for (const char* group : {"_parameters", "_buffers"}) {
      if (const Pickled* dict = Find(&attributes, group)) ForEachCounted(*dict, add);
    }
    ForEachCounted(*modules, [&](std::string_view key, const Pickled& child) {
      Visit(child, Name(prefix, key) + ".");
    });
  }

  // The limit also ends any cycle of modules.
  static std::string Name(const std::string& prefix, std::string_view key) {
    RequireSound(prefix.size() + key.size() < kMaxNameBytes, "a name is too long");
    return prefix + std::string(key);
  }

  void Spend(const Pickled& dict) {
    entries_left_ -= 1 + std::ssize(dict.items) + std::ssize(dict.Argument(0).items);
    RequireSound(entries_left_ > 0, "it has over a million entries");
  }

  void ForEachCounted(const Pickled& dict, const auto& visit) {
    Spend(dict);
    ForEachEntry(dict, visit);
  }

  void SpendBytes(const std::string& name, double bytes) {
    bytes_left_ -= bytes;
    RequireSound(bytes_left_ >= 0, name + " claims more values than the file holds");
  }

  std::optional<Tensor> Decode(const std::string& name, const Pickled& stored) {
    const bool is_parameter =
        stored.kind == Kind::kCall &&
        (stored.text == "Parameter" || stored.text.starts_with("_rebuild_parameter"));
    // Paddle pairs an array with its internal name.
    const bool is_pair = stored.IsCallOf("tuple");
    const Pickled& value = is_parameter ? stored.Argument(0)
                           : is_pair    ? stored.Argument(0)[1]
                                        : stored;
    if (value.IsCallOf("_rebuild_tensor_v2") || value.IsCallOf("_rebuild_tensor")) {
      return FromTorch(name, value);
    }
    if (value.IsCallOf("_reconstruct")) {
      const Pickled& state = value.State();
      return FromNumpy(name, state[1], state[2], state[3].integer != 0, state[4]);
    }
    if (!value.IsCallOf("_frombuffer")) return std::nullopt;
    return FromNumpy(name, value.Argument(2), value.Argument(1), value.Argument(3).text == "F",
                     value.Argument(0));
  }

  // The call's arguments are a storage, an offset, a shape and strides.
  std::optional<Tensor> FromTorch(const std::string& name, const Pickled& call) {
    const Pickled& storage = call.Argument(0);
    const auto type = FindElementType(storage.Argument(1).text, {"HalfStorage", "BFloat16Storage",
                                                                 "FloatStorage", "DoubleStorage"});
    if (!type) return std::nullopt;
    const Shape shape = Integers(call.Argument(2));
    const Shape strides = Integers(call.Argument(3));
    RequireSound(shape.size() == strides.size(), name + " is malformed");
    if (std::ranges::contains(shape, 0)) return Tensor({0}, std::vector<float>());

    // Doubles cannot overflow, and are exact at any size that passes.
    double count = 1;
    double extent = 1;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      count *= static_cast<double>(shape[axis]);
      extent += static_cast<double>(shape[axis] - 1) * static_cast<double>(strides[axis]);
    }
    SpendBytes(name, std::max(count, extent) * sizeof(float));
    const auto [bytes, owner] = storages_(storage.Argument(2).text);
    const std::int64_t size = SizeOf(*type);
    const std::int64_t offset = call.Argument(1).integer;
    const auto elements = static_cast<std::int64_t>(extent);
    RequireSound(offset >= 0 && offset <= std::ssize(bytes) / size - elements,
                 name + " lies outside its storage");
    const Bytes used = bytes.subspan(offset * size, elements * size);
    return Strided(DecodeTensor(name, {elements}, *type, {used, owner}), shape, strides);
  }

  std::optional<Tensor> FromNumpy(const std::string& name, const Pickled& sides,
                                  const Pickled& dtype, bool column_major, const Pickled& data) {
    const auto type = FindElementType(dtype.Argument(0).text, {"f2", "bfloat16", "f4", "f8"});
    if (!type) return std::nullopt;
    RequireSound(dtype.State()[1].text != ">", name + " is big-endian");
    const bool encoded = data.IsCallOf("encode");
    const std::string_view text = encoded ? data.Argument(0).text : data.text;
    SpendBytes(name, static_cast<double>(text.size()));
    const SharedBytes bytes =
        encoded ? FromLatin1(text) : SharedBytes{std::as_bytes(std::span(text)), file_.owner};

    Shape shape = Integers(sides);
    if (!column_major) return DecodeTensor(name, shape, *type, bytes);
    std::ranges::reverse(shape);
    const Tensor reversed = DecodeTensor(name, shape, *type, bytes);
    std::vector<int> order(reversed.shape().size());
    std::ranges::iota(std::views::reverse(order), 0);
    return Permuted(reversed, order);
  }

  const SharedBytes& file_;
  const StorageSource& storages_;
  Weights tensors_;
  double bytes_left_;
  std::int64_t entries_left_ = kMaxEntries;
};

// mmsegmentation stores its classes, under one of two spellings.
void ReadClasses(const Pickled& root, Checkpoint& checkpoint) {
  const Pickled* meta = Find(&root, "meta");
  const auto list = [&](const char* old_key, const char* key) {
    const Pickled* found = Find(Find(meta, "dataset_meta"), key);
    if (found == nullptr) found = Find(meta, old_key);
    const bool usable = found != nullptr && found->items.size() <= kMaxClasses;
    return usable ? found->items : std::vector<const Pickled*>();
  };
  for (const Pickled* name : list("CLASSES", "classes")) {
    checkpoint.class_names.emplace_back(name->text.substr(0, kMaxNameBytes));
  }
  for (const Pickled* colour : list("PALETTE", "palette")) {
    const auto level = [&](int i) { return static_cast<std::uint8_t>((*colour)[i].integer); };
    checkpoint.class_colours.push_back({level(0), level(1), level(2)});
  }
}

}  // namespace

Checkpoint FindCheckpoint(const Pickled& root, const SharedBytes& file,
                          const StorageSource& storages) {
  Collector collector(file, storages);
  Checkpoint checkpoint;
  for (const char* key : {"state_dict", "model_state_dict", "model"}) {
    if (const Pickled* nested = Find(&root, key)) checkpoint.tensors = collector.Collect(*nested);
    if (!checkpoint.tensors.empty()) break;
  }
  if (checkpoint.tensors.empty()) {
    checkpoint.tensors = collector.Collect(root);
    // Any other key will do, if it holds more than the top level.
    ForEachEntry(root, [&](std::string_view /*key*/, const Pickled& nested) {
      Weights tensors = collector.Collect(nested);
      if (tensors.size() > checkpoint.tensors.size()) checkpoint.tensors = std::move(tensors);
    });
  }
  if (const Pickled* name = Find(&root, "arch")) checkpoint.architecture = name->text;
  if (root.kind == Kind::kCall && root.state != nullptr && root.items.empty()) {
    checkpoint.architecture = root.text;
  }
  for (const char* key : {"model_ema", "ema", "ema_state_dict", "state_dict_ema"}) {
    const bool has_main_copy =
        Find(&root, "state_dict") != nullptr || Find(&root, "model") != nullptr;
    if (has_main_copy && Find(&root, key) != nullptr) checkpoint.left_out.emplace_back(key);
  }
  for (const char* key : {"config", "cfg"}) {
    const Pickled* config = Find(Find(&root, "meta"), key);
    if (config != nullptr) ReadMmsegConfig(config->text, checkpoint);
  }
  ReadClasses(root, checkpoint);
  return checkpoint;
}

}  // namespace fcnseg
