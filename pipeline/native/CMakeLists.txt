cmake_minimum_required(VERSION 3.18)
project(tok_native LANGUAGES CXX)

option(TOK_PORTABLE "Use no vector instructions by name" OFF)
option(TOK_NO_AVX512 "Run as on a processor that has AVX2 at most" OFF)
option(TOK_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(TOK_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
# scikit-build-core names the last component when it builds for the stable ABI, from Python 3.12 on.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(Threads REQUIRED)
find_package(nanobind CONFIG REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_native STABLE_ABI NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS ${sources})
target_include_directories(_native PRIVATE .)
target_link_libraries(_native PRIVATE Threads::Threads)
# Results must not depend on the processor. On Arm, compilers fuse a multiplication with an addition, which
# rounds differently, and Linux's char has no sign.
target_compile_options(_native PRIVATE -ffp-contract=off -fsigned-char)
target_compile_options(_native PRIVATE -Wall -Wextra $<$<BOOL:${TOK_WERROR}>:-Werror>)
# The hot loops join conditions with & on purpose, to spare a branch.
target_compile_options(_native PRIVATE $<$<CXX_COMPILER_ID:Clang,AppleClang>:-Wno-bitwise-instead-of-logical>)
if(TOK_PORTABLE)
  target_compile_definitions(_native PRIVATE TOK_PORTABLE)
endif()
if(TOK_NO_AVX512)
  target_compile_definitions(_native PRIVATE TOK_NO_AVX512)
endif()
if(TOK_SANITIZE)
  target_compile_definitions(_native PRIVATE TOK_SANITIZE)
  target_compile_options(_native PRIVATE -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_link_options(_native PRIVATE -fsanitize=address,undefined)
endif()
install(TARGETS _native LIBRARY DESTINATION tok)
