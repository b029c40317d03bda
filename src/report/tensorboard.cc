#include "report/tensorboard.h"

#include <bit>
#include <chrono>

// TFRecords of `Event` protocol buffers. The field numbers are those of TensorBoard's event.proto
// and summary.proto; so few are needed that generated code would be more than this.
namespace fcnseg {
namespace {

template <typename T>
std::string BytesOf(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string Varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

std::string Field(int number, std::int64_t value) { return Varint(number << 3) + Varint(value); }
std::string Field(int number, double value) { return Varint(number << 3 | 1) + BytesOf(value); }
std::string Field(int number, float value) { return Varint(number << 3 | 5) + BytesOf(value); }
std::string Field(int number, const std::string& bytes) {
  return Varint(number << 3 | 2) + Varint(bytes.size()) + bytes;
}

// Followed by their CRC-32C, masked as TFRecord has it.
std::string Checked(const std::string& bytes) {
  std::uint32_t crc = ~0U;
  for (const char byte : bytes) {
    crc ^= static_cast<std::uint8_t>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) * 0x82F63B78U);
  }
  return bytes + BytesOf(std::rotr(~crc, 15) + 0xA282EAD8U);
}

std::string Record(const std::string& event) {
  return Checked(BytesOf(std::uint64_t{event.size()})) + Checked(event);
}

}  // namespace

std::string EventFile(std::int64_t step, const std::map<std::string, double>& scalars) {
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  const std::string wall_time = Field(1, now.count());
  std::string summary;
  for (const auto& [tag, value] : scalars) {
    summary += Field(1, Field(1, tag) + Field(2, static_cast<float>(value)));
  }
  return Record(wall_time + Field(3, "brain.Event:2")) +
         Record(wall_time + Field(2, step) + Field(5, summary));
}

}  // namespace fcnseg
