// A user's CUDA source and its options, as both compilers read them.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace twinfold::raw {

/// One of NVRTC's options, whichever way it was spelt: "-D=N", "-D N" and "--define-macro=N" are {"D", "N"}.
struct Option {
  std::string name, value, as_given;
};

class Source {
 public:
  /// What no compiler should be given is a ValueError.
  Source(std::string text, std::vector<std::string> options);

  const std::string& text() const { return text_; }
  /// The options' macros and includes, as directives. They go between Twinfold's prelude and the text, so
  /// that -DT=float rewrites no template but the user's.
  const std::string& preamble() const { return preamble_; }
  /// Those that are not in the preamble.
  const std::vector<Option>& options() const { return options_; }
  /// The value of the last option with this short name.
  std::optional<std::string_view> option(std::string_view name) const;
  /// Whether the options let a product and a sum become a fused multiply-add.
  bool contracts() const;

  /// The kernels' code from the disk cache, or else from `build`. `compiler` names all else that it depends
  /// on. A source that includes the user's own files is always built.
  std::string cached_code(std::span<const std::string> names, const std::string& compiler,
                          const std::function<std::string()>& build) const;

 private:
  std::string text_, preamble_;
  std::vector<Option> options_;
};

}  // namespace twinfold::raw
