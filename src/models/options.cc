#include "models/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "base/text.h"
#include "fcnseg/error.h"

namespace fcnseg {
namespace {

constexpr int kMaxRate = 64;

bool IsOriginalFcn(const Pairing& model) { return model.is_original_fcn(); }
bool IsVggFcn(const Pairing& model) { return model.is_original_fcn() && model.backbone->is_vgg(); }
bool HasSkips(const Pairing& model) { return IsVggFcn(model) && model.head->finest_stride < 32; }
bool IsOnResNet(const Pairing& model) { return model.on_resnet(); }
bool IsUnet(const Pairing& model) { return model.head->kind == Head::Kind::kUnet; }
bool HasContext(const Pairing& model) { return model.head->has_context(); }
template <Context kContext>
bool Has(const Pairing& model) {
  return HasContext(model) && model.head->context == kContext;
}

[[noreturn]] void RefuseRates(std::string_view text) {
  throw OptionError(
      {.cause = fmt::format("the rates cannot be '{}'", text),
       .remedy = fmt::format("Give numbers from 1 to {}, as in +rates=1,2,3, +rates=1,2,3/1,2,5, "
                             "+head-rate=6 or +aspp-rates=6,12,18.",
                             kMaxRate)});
}

std::vector<std::vector<int>> ParseRates(std::string_view text) {
  std::vector<std::vector<int>> lists;
  for (const auto list : std::views::split(text, '/')) {
    std::vector<int>& rates = lists.emplace_back();
    for (const auto item : std::views::split(list, ',')) {
      rates.push_back(ParseNumber<int>({item.begin(), item.end()}).value_or(0));
      if (rates.back() < 1 || rates.back() > kMaxRate) RefuseRates(text);
    }
    if (rates.empty()) RefuseRates(text);
  }
  if (lists.empty() || lists.size() > 2) RefuseRates(text);
  return lists;
}

void SetHeadRate(Architecture& architecture, std::string_view text) {
  architecture.head_rates = ParseRates(text)[0];
  if (architecture.head_rates.size() != 1) RefuseRates(text);
}

void SetAsppRates(Architecture& architecture, std::string_view text) {
  architecture.head_rates = ParseRates(text)[0];
  if (architecture.head_rates.size() != 3) RefuseRates(text);
}

struct Option {
  std::string_view name;  // Ends in "=" if a value follows.
  std::string_view summary;
  bool (*fits)(const Pairing&);
  void (*apply)(Architecture&, std::string_view value);
};

template <bool Architecture::* kFlag, bool kValue = true>
void Set(Architecture& architecture, std::string_view /*value*/) {
  architecture.*kFlag = kValue;
}

template <Style kStyle>
void Follow(Architecture& architecture, std::string_view /*value*/) {
  SetStyle(kStyle, architecture);
}

constexpr std::array kOptions = {
    Option{"rates=", "Hybrid dilation: a dilated ResNet's blocks take these in turn, as in 1,2,3",
           IsOnResNet, [](Architecture& a, std::string_view text) { a.rates = ParseRates(text); }},
    Option{"scores", "A U-Net adds FCN-16s' scores to its own, and learns classes much sooner",
           IsUnet, Set<&Architecture::adds_scores>},
    Option{"head-rate=", "The one dilation of an FCN head, instead of 1", Has<Context::kFcn>,
           SetHeadRate},
    Option{"aspp-rates=", "The three dilations of ASPP, instead of 12,24,36", Has<Context::kAspp>,
           SetAsppRates},
    Option{"corners", "A dilated or JPU head aligns corners in every resizing", HasContext,
           Set<&Architecture::corners>},
    Option{"original", "A dilated or JPU head as the authors of FastFCN have it", HasContext,
           Follow<Style::kOriginal>},
    Option{"mmseg", "The same as mmsegmentation has it", HasContext, Follow<Style::kMmseg>},
    Option{"paddleseg", "EncNet as PaddleSeg has it, with laterals", Has<Context::kEnc>,
           Follow<Style::kPaddleSeg>},
    Option{"laterals", "EncNet also reads two earlier stages", Has<Context::kEnc>,
           Set<&Architecture::laterals>},
    Option{"no-laterals", "It does not", Has<Context::kEnc>, Set<&Architecture::laterals, false>},
    Option{"no-se", "No loss on which classes EncNet finds present", Has<Context::kEnc>,
           Set<&Architecture::presence, false>},
    Option{"no-aux", "No auxiliary head on a dilated or JPU model", HasContext,
           Set<&Architecture::auxiliary, false>},
    Option{"at-once", "The original FCN scales its skips down, to train in one stage", HasSkips,
           Set<&Architecture::at_once>},
    Option{"learned", "It learns its upsampling, starting from bilinear", IsOriginalFcn,
           Set<&Architecture::learned_upsampling>},
    Option{
        "learned-bias", "The same, with a bias", IsOriginalFcn,
        [](Architecture& a, std::string_view) { a.learned_upsampling = a.upsampling_bias = true; }},
    Option{"drop2d", "It drops whole channels, as pytorch-fcn does", IsOriginalFcn,
           Set<&Architecture::channel_dropout>},
    Option{"floor", "The same, with pools that round down and predictions 3 pixels off", IsVggFcn,
           [](Architecture& a, std::string_view) { a.floor_pools = a.channel_dropout = true; }},
};

bool Matches(const Option& known, const Pairing& model, std::string_view option) {
  return known.fits(model) &&
         (known.name.ends_with('=') ? option.starts_with(known.name) : option == known.name);
}

std::string Spelling(const Option& option) {
  return fmt::format("+{}{}", option.name, option.name.ends_with('=') ? "LIST" : "");
}

}  // namespace

std::vector<CatalogEntry> DescribeOptions() {
  std::vector<CatalogEntry> entries;
  entries.reserve(kOptions.size());
  for (const Option& option : kOptions) {
    entries.push_back({Spelling(option), std::string(option.summary)});
  }
  return entries;
}

bool TakesOption(const Pairing& model, std::string_view option) {
  return std::ranges::any_of(kOptions,
                             [&](const Option& known) { return Matches(known, model, option); });
}

void ApplyOption(std::string_view option, const Pairing& model, Architecture& architecture) {
  std::vector<std::string> others;
  for (const Option& known : kOptions) {
    if (Matches(known, model, option)) {
      return known.apply(architecture, option.substr(known.name.size()));
    }
    if (known.fits(model)) others.push_back(Spelling(known));
  }
  throw OptionError(
      {.cause =
           fmt::format("{}-{} has no option '{}'", model.head->name, model.backbone->name, option),
       .remedy = others.empty() ? "It takes none."
                                : fmt::format("It takes {}.", Listed(others, others.size()))});
}

void SetStyle(Style style, Architecture& architecture) {
  architecture.style = style;
  architecture.laterals = style == Style::kPaddleSeg;
}

}  // namespace fcnseg
