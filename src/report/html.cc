#include "report/html.h"

#include <fmt/format.h>
#include <openssl/evp.h>

#include "image/jpeg.h"

namespace fcnseg {

std::string Escaped(std::string_view text) {
  std::string html;
  for (const char letter : text) {
    if (!std::string_view("&<>\"'").contains(letter)) {
      html += letter;
    } else {
      html += fmt::format("&#{};", int{letter});
    }
  }
  return html;
}

std::string Figure(const std::optional<double>& score) {
  return score ? fmt::format("{:.3f}", *score) : "&ndash;";
}

std::string ImageTag(const Image& rgb, std::string_view description) {
  const std::vector<std::uint8_t> jpeg = EncodeJpeg(rgb);
  std::string base64(4 * CeilDiv(jpeg.size(), 3) + 1, '\0');
  base64.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(base64.data()), jpeg.data(),
                                static_cast<int>(jpeg.size())));
  return fmt::format(R"(<img alt="{}" src="data:image/jpeg;base64,{}">)", Escaped(description),
                     base64);
}

}  // namespace fcnseg
