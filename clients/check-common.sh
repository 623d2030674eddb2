# What the `check` scripts of the Go and TypeScript clients share. Source it from bash.

clients=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
docs=$clients/../docs

# with_daemon COMMAND...: runs it beside the daemon in the environment, or a new one from HONGBAO_BIN
with_daemon() {
    python3 -B "$clients/../tests/clients/daemon.py" "$@"
}

# with_new_daemon BINARY COMMAND...
with_new_daemon() {
    (unset HONGBAO_BINARY && HONGBAO_BIN=$1 with_daemon "${@:2}")
}

# code_block PAGE LANGUAGE N: prints the page's Nth block of code in that language
code_block() {
    awk -v fence="\`\`\`$2" -v wanted="$3" '
        /^```/ { is_inside = $0 == fence && ++count == wanted; next }
        is_inside { print; found = 1 }
        END { exit !found }' "$docs/$1"
}

# Makes the directory $scratch, which goes when the script ends.
make_scratch() {
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
}
