find_package(Eigen3 REQUIRED NO_MODULE)
find_package(GTest REQUIRED)
find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)
# Static, so that the tests run on machines without them.
find_library(MPFR_LIBRARY libmpfr.a REQUIRED)
find_library(GMP_LIBRARY libgmp.a REQUIRED)

file(GLOB test_sources CONFIGURE_DEPENDS cpp/*.cpp)
add_executable(twinfold_tests ${test_sources})
target_include_directories(twinfold_tests PRIVATE .)
target_include_directories(twinfold_tests SYSTEM PRIVATE ${RANDOM123_INCLUDE_DIR})
target_link_libraries(twinfold_tests PRIVATE
  twinfold twinfold_internals GTest::gmock Eigen3::Eigen ${MPFR_LIBRARY} ${GMP_LIBRARY})
set_property(SOURCE cpp/math_test.cpp PROPERTY
  COMPILE_DEFINITIONS TWINFOLD_ACCURACY_PAGE="${PROJECT_SOURCE_DIR}/docs/accuracy.md")
# Test bodies take longer to optimise than to run.
target_compile_options(twinfold_tests PRIVATE $<$<CONFIG:Release>:-Og>)

add_executable(math_sweep accuracy/sweep.cpp)
target_include_directories(math_sweep PRIVATE .)
target_link_libraries(math_sweep PRIVATE twinfold twinfold_internals ${MPFR_LIBRARY} ${GMP_LIBRARY})

# The IR interpreter and the GPU simulated with it. Shared, so that the Python tests can load it too.
file(GLOB simulator_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(twinfold_simulator SHARED ${simulator_sources})
target_include_directories(twinfold_simulator PUBLIC .)
target_link_libraries(twinfold_simulator PUBLIC twinfold twinfold_internals)
target_link_libraries(twinfold_tests PRIVATE twinfold_simulator)

# It has the real driver's name, so it gets a folder that is on nobody's search path.
add_library(twinfold_mock_driver SHARED mock_driver/mock_driver.cpp)
set_target_properties(twinfold_mock_driver PROPERTIES
  OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY mock_driver)
add_dependencies(twinfold_tests twinfold_mock_driver)
