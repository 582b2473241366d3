# Complains of a type that two files define. A plain alias of another type defines nothing.

function define(name) {
    if (name in home && home[name] != FILENAME) {
        print FILENAME ":" FNR ": " home[name] " has a type named " name " too" > "/dev/stderr"
        failed = 1
    }
    home[name] = FILENAME
}

# The name after a body, such as `} km_row;`.
/^(typedef .*)?} [A-Za-z_0-9]+;/ {
    name = $0
    sub(/^(typedef .*)?} /, "", name)
    define(substr(name, 1, index(name, ";") - 1))
}

# A tag before a body.
/^(typedef )?(struct|union|enum) [A-Za-z_0-9]+ [{]/ {
    define($1 == "typedef" ? $3 : $2)
}

# A function's type, or a pointer to one.
/^typedef [^{]*\(/ && !/__attribute__/ && match($0, /[A-Za-z_0-9]+\)?\(/) {
    name = substr($0, RSTART, RLENGTH)
    sub(/[()]+/, "", name)
    define(name)
}

END {
    exit failed
}
