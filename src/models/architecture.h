#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace fcnseg {

// Whose details a head follows, where its published implementations differ.
enum class Style : std::uint8_t { kTorchvision, kOriginal, kPaddleSeg, kMmseg };

// One network of the catalog, whatever its numbers of classes and of input channels.
struct Architecture {
  std::string name;  // "<head>-<backbone>", then "+<option>" for each that was given.
  int output_stride = 0;
  std::string pretrained;  // Where the backbone's usual weights come from.
  bool normalised = true;  // Whether the backbone has batch normalisation.

  // Dilated ResNets. The blocks of the first, and then the second, dilated stage take these rates
  // in turn; one list serves both.
  std::vector<std::vector<int>> rates;

  bool adds_scores = false;  // To a U-Net's.

  // Context heads.
  Style style = Style::kOriginal;
  bool jpu = false;
  bool corners = false;         // Aligned in every resizing, whatever the style.
  std::vector<int> head_rates;  // The FCN head's one, or ASPP's three; empty for the usual.
  bool laterals = false;
  bool auxiliary = true;
  bool presence = true;  // EncNet's semantic encoding loss.

  // The original FCN.
  bool at_once = false;
  bool learned_upsampling = false;
  bool upsampling_bias = false;
  bool floor_pools = false;
  bool channel_dropout = false;

  // Under its JPU, mmsegmentation keeps a ResNet's dilations though the strides are back.
  [[nodiscard]] bool dilates_anyway() const { return jpu && style == Style::kMmseg; }
};

}  // namespace fcnseg
