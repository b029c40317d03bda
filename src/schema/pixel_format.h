#pragma once

namespace fcnseg {

// The kind of image that a model takes.
struct PixelFormat {
  int channels = 3;
  bool wide = false;  // Samples are 16-bit or float, and keep their stored values.

  bool operator==(const PixelFormat&) const = default;
};

}  // namespace fcnseg
