# shellcheck shell=bash
# Sourced by test.sh and bench.sh: unpacks the bundle into a temporary folder, named by $work.
shopt -s nullglob
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R "$(dirname "${BASH_SOURCE[0]}")/." "$work"
chmod -R u+w "$work"
tar --extract --file="$work/programs.tar.xz" --directory="$work" || exit
chmod -R u+x "$work"
# Where cuBLAS and NCCL came with PyTorch, only Python knows their folders.
for package in $(python3 -c 'import nvidia; print(*nvidia.__path__)' 2>/dev/null); do
    for libraries in "$package"/*/lib; do
        export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$libraries
    done
done
export WARPSMITH_DEVICE=${WARPSMITH_DEVICE:-cuda}
