// Computing a nest's terms on a tile, each once and with no more lanes than it varies over.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "kernel/tile.hpp"

namespace twinfold::kernel {

/// What is known of a tile as its code is generated.
enum class Edge { whole, masked, either };

/// A tile whose code may have to find out at run time whether it needs masks.
struct Site {
  const Tiling& tiling;
  Window window;
  Edge edge;

  Tile tile() const { return {tiling, window, edge != Edge::whole}; }
  /// Calls `access` with a masked tile, a whole one, or each in its own branch.
  void branch(const std::function<void(const Tile&)>& access) const;
  /// The same, for an access that yields values of these types.
  std::vector<ir::Value> branch(std::span<const ir::Type> types,
                                const std::function<ir::Value(const Tile&, std::size_t)>& access) const;
};

/// The values found so far. Copy it on entering a loop or a branch, since what is found there stays there.
class Terms {
 public:
  /// `scalars` has a place for each term.
  Terms(const Nest& nest, std::span<const Cursor> cursors, std::span<const ir::Value> scalars);

  Spread spread(int term) const { return facts_[term].spread; }
  /// How many passes over a row must end before the term is known.
  int passes_before(int term) const { return facts_[term].passes_before; }

  void set(int term, ir::Value value) { values_[term] = value; }
  /// Computes the chosen terms and all that they need. Their loads come first, and together.
  void compute(const Site& site, const std::function<bool(int)>& is_chosen);
  /// A computed term, widened.
  ir::Value get(int term, const Tile& tile, Spread to) const {
    return tile.widen(values_[term], spread(term), to);
  }

 private:
  struct Facts {
    Spread spread;
    int passes_before = 0;
  };

  void load(const Site& site, std::span<const int> terms);
  ir::Value fetch(const Site& site, int term) const;
  ir::Value build(int term, const Tile& tile) const;

  const Nest* nest_;
  std::span<const Cursor> cursors_;
  std::span<const ir::Value> scalars_;
  std::vector<Facts> facts_;
  std::vector<ir::Value> values_;
};

}  // namespace twinfold::kernel
