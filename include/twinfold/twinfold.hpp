// Twinfold: fused array arithmetic with the same bits on the CPU and the GPU. This header declares all of it.
#pragma once

#include "twinfold/array.hpp"
#include "twinfold/assembly.hpp"
#include "twinfold/compare.hpp"
#include "twinfold/creation.hpp"
#include "twinfold/elementwise.hpp"
#include "twinfold/error.hpp"
#include "twinfold/evaluation.hpp"
#include "twinfold/fuse.hpp"
#include "twinfold/manipulation.hpp"
#include "twinfold/memory.hpp"
#include "twinfold/print.hpp"
#include "twinfold/product.hpp"
#include "twinfold/random.hpp"
#include "twinfold/raw.hpp"
#include "twinfold/reduction.hpp"
#include "twinfold/sorting.hpp"
