/* Tables from typed columns, by Apache Arrow's C data interface. No library of Arrow's is needed. */
#ifndef KERNMACH_ARROW_H
#define KERNMACH_ARROW_H

#include <kernmach/data.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The interface fixes these definitions and their guards, so that any number of headers may hold them. */
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};
#endif

/* The seconds by which the clocks of a zone such as "Europe/Paris" were ahead of UTC, that many seconds after 1970
 * began. NaN if the zone is unknown. */
typedef double km_zone_offset(const char *zone, int64_t seconds);

/* These copy the rows, and release nothing that they are given. A struct gives a column for each field, and any
 * other type gives one. `names` may be NULL, or has one for each column in place of the fields' own. `zones` may be
 * NULL, unless a timestamp has a zone other than UTC or a fixed offset.
 *
 * A null is missing, and the table means what its CSV file would. A type that is not in this list is an error that
 * names the column.
 * - Integers, floats and decimals are numbers, and NaN is missing.
 * - Booleans are the categories True and False to a fit, and else 1 and 0. A model that was fitted to either form
 *   takes the other.
 * - Strings, large strings and string views are as in km_data_from_cells. Strings that recur and would merge as
 *   numbers, as 1.1 and 1.10 would, are categories.
 * - Dictionaries are categories, even of numbers, as if the option "categorical" named them.
 * - Dates, times and timestamps are dates from the year 1000 to 9999, or times of day. A timestamp's hour and
 *   weekday are those of its zone.
 * - Durations are numbers of seconds. */
km_status km_data_from_arrow(km_context *ctx, const struct ArrowSchema *schema, const struct ArrowArray *array,
                             const char *const *names, km_zone_offset *zones, km_data **data);
/* Reads each stream to its end, and sets their columns side by side. Their chunks need not line up. */
km_status km_data_from_arrow_streams(km_context *ctx, size_t count, struct ArrowArrayStream *const *streams,
                                     const char *const *names, km_zone_offset *zones, km_data **data);

#ifdef __cplusplus
}
#endif

#endif
