#include "interop/pickle.h"

#include <fmt/format.h>

#include <map>

#include "interop/byte_reader.h"

// Python's pickletools module documents the opcodes.
namespace fcnseg {
namespace {

using Kind = Pickled::Kind;

// A training checkpoint has about 50 for each tensor. The limit bounds memory at some 300 MB.
constexpr int kMaxOpcodes = 3'000'000;

const Pickled& Absent() {
  static const Pickled kAbsent;
  return kAbsent;
}

class Machine {
 public:
  Machine(Bytes bytes, std::deque<Pickled>& objects) : in_(bytes), objects_(objects) {}

  const Pickled* Run() {
    constexpr std::uint8_t kStop = '.';
    for (int count = 0; count < kMaxOpcodes; ++count) {
      const auto opcode = in_.Number<std::uint8_t>();
      if (opcode == kStop) return Pop();
      if (!Scalar(opcode) && !Container(opcode) && !Object(opcode) && !Bookkeeping(opcode)) {
        throw std::invalid_argument(fmt::format("its pickle has the opcode {:#04x}", opcode));
      }
    }
    throw std::invalid_argument(fmt::format("its pickle has over {} opcodes", kMaxOpcodes));
  }

  [[nodiscard]] Bytes rest() const { return in_.rest(); }

 private:
  // Each of these four runs the opcode if it is one of its own.
  bool Scalar(std::uint8_t opcode) {
    // clang-format off
    switch (opcode) {
      case 'N':  return Push({});
      case 'G':  in_.Take(sizeof(double)); return Push({});
      case 0x88: return Push({Kind::kInteger, 1});
      case 0x89: return Push({Kind::kInteger, 0});
      case 'K':  return Push({Kind::kInteger, in_.Number<std::uint8_t>()});
      case 'M':  return Push({Kind::kInteger, in_.Number<std::uint16_t>()});
      case 'J':  return Push({Kind::kInteger, in_.Number<std::int32_t>()});
      case 'I':  Line(); return Push({});
      case 0x8A: return Long(Counted<std::uint8_t>());
      case 0x8B: return Long(Counted<std::uint32_t>());
      case 0x8C: return Push({.kind = Kind::kText, .text = Counted<std::uint8_t>()});
      case 'X':  return Push({.kind = Kind::kText, .text = Counted<std::uint32_t>()});
      case 0x8D: return Push({.kind = Kind::kText, .text = Counted<std::uint64_t>()});
      case 'U':
      case 'C':  return Push({.kind = Kind::kBytes, .text = Counted<std::uint8_t>()});
      case 'T':
      case 'B':  return Push({.kind = Kind::kBytes, .text = Counted<std::uint32_t>()});
      case 0x8E:
      case 0x96: return Push({.kind = Kind::kBytes, .text = Counted<std::uint64_t>()});
      default:   return false;
    }
    // clang-format on
  }

  bool Container(std::uint8_t opcode) {
    // clang-format off
    switch (opcode) {
      case '}':  return Push({Kind::kDict});
      case ')':
      case ']':
      case 0x8F: return Push({Kind::kSequence});
      case 0x85:
      case 0x86:
      case 0x87: return Push({.kind = Kind::kSequence, .items = PopLast(opcode - 0x84)});
      case 't':
      case 'l':
      case 0x91: return Push({.kind = Kind::kSequence, .items = PopToMark()});
      case 'd':  return Push({.kind = Kind::kDict, .items = PopToMark()});
      case 'a':  return Extend(PopLast(1));
      case 's':  return Extend(PopLast(2));
      case 'e':
      case 'u':
      case 0x90: return Extend(PopToMark());
      default:   return false;
    }
    // clang-format on
  }

  bool Object(std::uint8_t opcode) {
    switch (opcode) {
      case 'c':  // GLOBAL
        Line();
        return Push({.kind = Kind::kName, .text = Line()});
      case 0x93:  // STACK_GLOBAL
        return Push({.kind = Kind::kName, .text = PopLast(2)[1]->text});
      case 0x92:  // NEWOBJ_EX, which has keywords too.
        Pop();
        [[fallthrough]];
      case 'R':     // REDUCE
      case 0x81: {  // NEWOBJ
        const auto call = PopLast(2);
        return Push({.kind = Kind::kCall, .text = call[0]->text, .arguments = call[1]});
      }
      case 'b': {  // BUILD
        const Pickled* state = Pop();
        Top()->state = state;
        return true;
      }
      case 'Q':  // BINPERSID
        return Push({.kind = Kind::kPersistent, .arguments = Pop()});
      default:
        return false;
    }
  }

  bool Bookkeeping(std::uint8_t opcode) {
    // clang-format off
    switch (opcode) {
      case 0x80: in_.Take(1); break;  // The protocol.
      case 0x95: in_.Take(8); break;  // A frame's length.
      case 0x98: break;               // The buffer on top is read-only.
      case '(':  marks_.push_back(stack_.size()); break;
      case '0':  Pop(); break;
      case '1':  PopToMark(); break;
      case '2':  stack_.push_back(Top()); break;
      case 'q':  Remember(in_.Number<std::uint8_t>()); break;
      case 'r':  Remember(in_.Number<std::uint32_t>()); break;
      case 0x94: Remember(memo_.size()); break;
      case 'h':  Recall(in_.Number<std::uint8_t>()); break;
      case 'j':  Recall(in_.Number<std::uint32_t>()); break;
      default:   return false;
    }
    // clang-format on
    return true;
  }

  template <typename Length>
  std::string_view Counted() {
    return AsText(in_.Take(in_.Number<Length>()));
  }

  std::string_view Line() {
    const std::string_view line = AsText(in_.Take(AsText(in_.rest()).find('\n')));
    in_.Take(1);
    return line;
  }

  // Little-endian two's complement. Those too long for 64 bits are no sizes, and are left out.
  bool Long(std::string_view digits) {
    if (digits.size() > sizeof(std::int64_t)) return Push({});
    std::int64_t value = !digits.empty() && (digits.back() & 0x80) != 0 ? -1 : 0;
    std::memcpy(&value, digits.data(), digits.size());
    return Push({Kind::kInteger, value});
  }

  bool Push(Pickled object) {
    stack_.push_back(&objects_.emplace_back(std::move(object)));
    return true;
  }

  bool Extend(const std::vector<const Pickled*>& more) {
    std::vector<const Pickled*>& items = Top()->items;
    items.append_range(more);
    return true;
  }

  Pickled* Top() {
    RequireSound(!stack_.empty(), kMalformed);
    return stack_.back();
  }

  const Pickled* Pop() { return PopLast(1)[0]; }

  std::vector<const Pickled*> PopLast(std::size_t count) {
    RequireSound(count <= stack_.size(), kMalformed);
    std::vector<const Pickled*> popped(stack_.end() - static_cast<std::ptrdiff_t>(count),
                                       stack_.end());
    stack_.resize(stack_.size() - count);
    return popped;
  }

  std::vector<const Pickled*> PopToMark() {
    RequireSound(!marks_.empty() && marks_.back() <= stack_.size(), kMalformed);
    const std::size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return PopLast(count);
  }

  void Remember(std::size_t key) { memo_[key] = Top(); }

  void Recall(std::size_t key) {
    const auto found = memo_.find(key);
    RequireSound(found != memo_.end(), kMalformed);
    stack_.push_back(found->second);
  }

  static constexpr std::string_view kMalformed = "its pickle is malformed";

  ByteReader in_;
  std::deque<Pickled>& objects_;
  std::vector<Pickled*> stack_;
  std::vector<std::size_t> marks_;
  std::map<std::size_t, Pickled*> memo_;
};

}  // namespace

const Pickled& Pickled::operator[](std::size_t index) const {
  return index < items.size() ? *items[index] : Absent();
}

const Pickled& Pickled::Argument(std::size_t index) const {
  return arguments != nullptr ? (*arguments)[index] : Absent();
}

const Pickled& Pickled::State() const { return state != nullptr ? *state : Absent(); }

Pickle::Pickle(Bytes bytes) {
  Machine machine(bytes, objects_);
  root_ = machine.Run();
  rest_ = machine.rest();
}

}  // namespace fcnseg
