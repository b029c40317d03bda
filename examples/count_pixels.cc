// Counts each class's pixels in raw RGB frames, such as these:
//   ffmpeg -i video.mp4 -s 640x360 -f rawvideo -pix_fmt rgb24 - | count_pixels MODEL 640x360

#include <fcnseg/segmenter.h>

#include <iostream>
#include <string>
#include <vector>

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: count_pixels MODEL WIDTHxHEIGHT < FRAMES\n";
    return 2;
  }
  const fcnseg::Segmenter model(argv[1]);
  const std::vector<std::string> names = model.class_names();
  const fcnseg::Size size = fcnseg::ParseSize(argv[2]);

  std::vector<char> frame(3 * size.area());
  while (std::cin.read(frame.data(), std::ssize(frame))) {
    const fcnseg::Segmentation result = model.Predict({.data = frame.data(), .size = size});
    std::vector<int> pixels(names.size());
    for (const fcnseg::Label label : result.labels) ++pixels[label];
    for (std::size_t c = 0; c < names.size(); ++c) std::cout << names[c] << '=' << pixels[c] << ' ';
    std::cout << '\n';
  }
  return 0;
} catch (const fcnseg::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
