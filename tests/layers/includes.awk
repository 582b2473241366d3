# Reads the table of folders, and then every source. Prints each include within the project as "FROM TO", and
# complains of those that the table forbids.

function complain(text) {
    print FILENAME ":" FNR ": " text > "/dev/stderr"
    failed = 1
}

function layer_of(path,    parts) {
    split(path, parts, "/")
    if (parts[2] "/" parts[3] == "model/formats")
        return "model/formats"
    return parts[1] == "src" ? parts[2] : parts[1]
}

function without_dots(path) {
    while (sub(/\/\.\//, "/", path) || sub(/[^\/.]+\/\.\.\//, "", path))
        continue
    return path
}

# As the compiler would find it; "" for a header from outside the project.
function resolve(name, quoted,    folder, places, i, path) {
    folder = FILENAME
    sub(/\/[^\/]*$/, "", folder)
    split(folder " include src tools", places, " ")
    for (i = quoted ? 1 : 2; i <= 4; i++)
        if ((path = without_dots(places[i] "/" name)) in exists)
            return path
    return ""
}

# Rows come lowest first, so what a lower layer may use is already known.
function add_layer(layer, uses,    words, count, i, lower, further) {
    count = split(uses, words, /[ ,]+/)
    for (lower in layers)
        for (i = 1; i <= count; i++)
            if (words[i] == lower || words[i] == "all")
                for (further in layers)
                    if ((lower, further) in may_use)
                        may_use[layer, further] = 1
    may_use[layer, layer] = may_use[layer, "include"] = 1
}

# The back ends, and the table that they fill.
function is_inside_operator(path) {
    return path ~ /^src\/gram\/(backend\.h$|[^\/]*\/)/
}

BEGIN {
    for (i = 2; i < ARGC; i++)
        exists[ARGV[i]] = 1
}

FILENAME == ARGV[1] {
    if ($0 ~ /^\| `(include|src|tools)\/[a-z\/]*`/) {
        cell_count = split($0, cells, "|")
        piece_count = split(cells[2], pieces, "`")
        for (i = 2; i <= piece_count; i += 2)
            add_layer(layer_of(pieces[i]), cells[cell_count - 1])
        for (i = 2; i <= piece_count; i += 2)
            layers[layer_of(pieces[i])] = 1
    }
    next
}

FNR == 1 && !(layer_of(FILENAME) in layers) {
    complain("its folder is not in the table of " ARGV[1])
}

FILENAME ~ /^src\// && !is_inside_operator(FILENAME) && /km_simd|km_panel|KM_MAX_LANES|KM_MAX_PANEL|immintrin|sleef/ {
    complain("only a back end may know of panels and vector loops")
}

/^[ \t]*#[ \t]*include/ && match($0, /["<][^">]+/) {
    name = substr($0, RSTART + 1, RLENGTH - 1)
    header = resolve(name, substr($0, RSTART, 1) == "\"")
    if (name ~ /(^|\/)mpi\.h$/ && FILENAME != "tools/kfit-mpi.c")
        complain("only tools/kfit-mpi.c may use MPI")
    if (header == "")
        next
    if (header == FILENAME)
        complain("it includes itself")
    if (!((layer_of(FILENAME), layer_of(header)) in may_use))
        complain(layer_of(FILENAME) " may not use " header)
    if (is_inside_operator(header) && !is_inside_operator(FILENAME) && FILENAME !~ /^src\/gram\/[^\/]*\.c$/)
        complain(header " is for the operator's own sources")
    print FILENAME, header
}

END {
    exit failed
}
