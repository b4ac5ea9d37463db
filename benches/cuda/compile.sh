#!/usr/bin/env bash
# Compiles one suite's CUDA C++ peers into a shared library: compile.sh SOURCE LIBRARY ARCH
# A line `// nvcc: FLAGS` in the source adds flags, such as -lcublas.
set -euo pipefail
read -ra flags <<<"$(sed -n 's|^// nvcc: ||p' "$1" | tr '\n' ' ')"
exec "${NVCC:-nvcc}" -O3 -std=c++17 -arch="$3" -shared -Xcompiler -fPIC "$1" -o "$2" "${flags[@]}"
