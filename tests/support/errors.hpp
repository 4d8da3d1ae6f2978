// Expecting an exception, by its type and by what its message says.
#pragma once

#include <gmock/gmock.h>

#include "twinfold/error.hpp"

namespace twinfold::testing {

/// Matches a function that throws `Exception` with every one of the parts in its message.
template <class Exception>
auto fails_with(auto... parts) {
  return ::testing::ThrowsMessage<Exception>(::testing::AllOf(::testing::HasSubstr(parts)...));
}

}  // namespace twinfold::testing

#define EXPECT_ERROR(statement, Exception, message) \
  EXPECT_THAT([&] { statement; }, ::twinfold::testing::fails_with<Exception>(message))
