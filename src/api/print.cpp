// Which elements of an array are shown, and the brackets and lines around them.
#include "twinfold/print.hpp"

#include <cstring>
#include <ostream>
#include <ranges>

#include "api/print_elements.hpp"
#include "api/selection.hpp"
#include "core/fail.hpp"
#include "twinfold/creation.hpp"

namespace twinfold {
namespace {

bool is_summarised(const Array& x, int axis, const PrintOptions& options) {
  return x.size() > options.threshold && x.shape()[axis] > 2 * std::int64_t{options.edge_items};
}

/// Copies both ends of each axis, from `axis` on, along which `edges` is the shorter.
void copy_edges(const Array& edges, const Array& x, int axis = 0) {
  if (axis == x.ndim()) return edges.assign(x);
  const std::int64_t extent = edges.shape()[axis];
  if (extent == x.shape()[axis]) return copy_edges(edges, x, axis + 1);
  for (const Slice end : {Slice{.stop = extent / 2}, Slice{.start = -extent / 2}}) {
    const std::vector<Index> indices = api::along(axis, end);
    copy_edges(edges.index(indices), x.index(indices), axis + 1);
  }
}

/// The elements that decide the format. With no edge items NumPy shows only the last, but consults them all.
Array edges_of(const Array& x, const PrintOptions& options) {
  Shape shape = x.shape();
  for (int axis = 0; axis < x.ndim(); ++axis)
    if (is_summarised(x, axis, options) && options.edge_items > 0)
      shape[axis] = 2 * std::int64_t{options.edge_items};
  if (shape == x.shape()) return x;
  Array edges = empty(shape, {x.dtype(), x.device()});
  copy_edges(edges, x);
  return edges;
}

std::vector<Scalar> download(const Array& x) {
  const std::size_t size = itemsize(x.dtype());
  std::vector<std::byte> bytes(x.size() * size);
  x.copy_to_host(bytes.data(), x.dtype());
  std::vector<Scalar> elements;
  for (std::size_t offset = 0; offset < bytes.size(); offset += size) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &bytes[offset], size);
    elements.push_back(Scalar::from_bits(x.dtype(), bits));
  }
  return elements;
}

std::string_view trim_end(std::string_view text) {
  return text.substr(0, text.find_last_not_of(" \t\n\v\f\r") + 1);
}

class Printer {
 public:
  Printer(const Array& x, const PrintOptions& options) : x_(x), options_(options) {
    const Array edges = edges_of(x, options);
    shape_ = edges.shape();
    words_ = api::format_elements(download(edges), options);
  }

  std::string text() const {
    return x_.ndim() == 0 ? words_[0].substr(words_[0].find_first_not_of(' ')) : block(0, 0);
  }

 private:
  /// The text of the axes from `axis` on. `position` counts such blocks in C order.
  std::string block(int axis, std::int64_t position) const {
    if (axis == x_.ndim()) return words_[position];
    const std::int64_t extent = shape_[axis];
    std::vector<std::string> items;
    const auto add = [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) items.push_back(block(axis + 1, position * extent + i));
    };
    if (is_summarised(x_, axis, options_)) {
      add(0, options_.edge_items);
      items.emplace_back("...");
      add(extent - std::max(options_.edge_items, 1), extent);
    } else {
      add(0, extent);
    }
    const std::string margin(options_.indent + axis + 1, ' ');
    return "[" + (axis + 1 == x_.ndim() ? wrap(items, margin) : stack(items, margin, x_.ndim() - axis - 1)) +
           "]";
  }

  std::string stack(const std::vector<std::string>& items, const std::string& margin, int newlines) const {
    const std::string between =
        std::string(trim_end(options_.separator)) + std::string(newlines, '\n') + margin;
    return {std::from_range, items | std::views::join_with(between)};
  }

  std::string wrap(const std::vector<std::string>& items, const std::string& margin) const {
    // Each line leaves room for a separator or a bracket, and for the brackets of the outer axes.
    const std::int64_t room = std::int64_t{options_.line_width} - (x_.ndim() - 1) -
                              std::max<std::int64_t>(std::ssize(trim_end(options_.separator)), 1);
    std::string text, line = margin + items[0];
    for (const std::string& item : std::span(items).subspan(1)) {
      line += options_.separator;
      if (std::ssize(line) + std::ssize(item) > room) {
        text.append(trim_end(line)).push_back('\n');
        line = margin;
      }
      line += item;
    }
    return (text + line).substr(margin.size());
  }

  const Array& x_;
  const PrintOptions& options_;
  Shape shape_;
  std::vector<std::string> words_;
};

}  // namespace

std::string to_string(const Array& x, const PrintOptions& options) {
  for (const auto& [name, value] : {std::pair("precision", options.precision),
                                    {"edge_items", options.edge_items},
                                    {"indent", options.indent}})
    if (value < 0) fail<ValueError>("to_string: {} must not be negative, and is {}", name, value);
  return x.size() == 0 ? "[]" : Printer(x, options).text();
}

std::ostream& operator<<(std::ostream& stream, const Array& x) {
  return stream << to_string(x, {.precision = static_cast<int>(stream.precision())});
}

std::ostream& operator<<(std::ostream& stream, const Dims& dims) { return stream << to_string(dims); }
std::ostream& operator<<(std::ostream& stream, DType dtype) { return stream << name(dtype); }

}  // namespace twinfold
