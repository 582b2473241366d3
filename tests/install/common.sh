# shellcheck shell=bash
set -euo pipefail
here=$(realpath "$(dirname "${BASH_SOURCE[0]}")")
source_root=$(realpath "$here/../..")
unset LD_LIBRARY_PATH

fail() {
    echo "install check: ${0##*/}: $*" >&2
    exit 1
}
trap 'fail "line $LINENO failed: $BASH_COMMAND"' ERR

# quietly COMMAND...: shows its output only if it fails.
quietly() {
    "$@" >quietly.log 2>&1 || fail "$* failed: $(<quietly.log)"
}

# expect WHAT GOT PATTERN
expect() {
    # shellcheck disable=SC2053
    [[ $2 == $3 ]] || fail "$1: wanted '$3', got '$2'"
}

tool_names() {
    basename -s .c "$source_root"/tools/k*.c
}

write_example() {
    awk '/^```/ && inside { exit } inside; /^```c$/ { inside = 1 }' "$source_root/docs/installing.md" >example.c
}

# check_example PROGRAM [FOLDER]: it loads libkernmach.so.0 from the folder, or without one holds the static library.
check_example() {
    local printed loaded
    printed=$("$1" | paste -sd ' ')
    expect "the output of $1" "$printed" '-1 1 1 -1'
    loaded=$(ldd "$1" | awk '$1 ~ /^libkernmach/ { print $3 }' | xargs -r realpath -s)
    expect "the shared library of $1" "$loaded" "${2:+$2/libkernmach.so.0}"
}

# build_consumer [CMAKE_OPTION...]: builds and installs the example of docs/installing.md as a user's project would.
build_consumer() {
    cp "$here/consumer/CMakeLists.txt" .
    write_example
    quietly cmake -G Ninja -S . -B build "$@"
    quietly cmake --build build
    quietly cmake --install build --prefix "$PWD/installed"
    check_example installed/bin/example
}
