/* The numbers of a column that are no measurements: codes for a gap, such as -9999, and wild cells, such as one that
 * lost its decimal point. Both lie far from the column's other cells, which are its bulk. */
#include "table/schema/inference.h"

#include "io/date.h"
#include "table/stream/sample.h"

#include <float.h>
#include <math.h>

enum {
    FEWEST_IN_BULK = 10,
    MANY_VALUES = 6,  /* fewer may be the levels of an experiment, such as 0, 1, 10 and 1000 */
    WILD_ONE_IN = 20, /* cells, at most */
    TRIMMED = 8,      /* cells at each end of the bulk, or a fifth of them, to judge its tails by */
    LEAST_CODE = 90,  /* the size of a negative code, since -1 and -10 are as often real */
    /* The size of the feature that marks the wildest cell. At 1, a wide kernel would fit its row as a noisy one. */
    FARTHEST_FEATURE = 30,
    MOST_CODES = KM_MOST_GAP_CODES - KM_GAP_KINDS
};

/* The bulk of a column, if so many distinct values at each end are strays. */
typedef struct {
    size_t cut[2];
    double low, high, range, cells;
    /* The range over that of the trimmed bulk: 1 for a uniform column, about 1.5 for a normal one, and 5 or more for a
     * heavy tail, whose next value may well be many times the last. */
    double heaviness;
    bool has_many_values;
} bulk;

typedef struct {
    const km_tail *tails[2];
    double cells, rows;
    bool cautious;         /* a code loses its row or is not marked, so a doubtful one is a value */
    const km_strays *seen; /* negative codes of the table's other columns */
} column_evidence;

typedef struct {
    km_strays strays;
    size_t coded_cells, wild_cells;
} findings;

/* Such as 99, 98, 997 or 9999.9. */
static bool is_nines(double value)
{
    char text[KM_NUMBER_SIZE];
    if (fabs(value) < LEAST_CODE)
        return false;
    const char *rest = text + strspn(km_format_number(fabs(value), text), "9.");
    return *text == '9' && (!*rest || (strchr("678", *rest) && !rest[1]));
}

/* How far a value must lie from the bulk to be a code, in ranges of the bulk. The less it looks like one, the farther.
 */
static double code_distance(const column_evidence *column, const bulk *rest, double value, bool repeated)
{
    enum { LIKE_CODE = 2, LIKE_PRICE = 5, PLAIN = 10, PLAIN_AND_COSTLY = 100, FILL_VALUE = 1000000 };
    const bool nines = is_nines(value), negative = value <= -LEAST_CODE;
    if (negative && repeated && rest->low >= 0 &&
        (nines || km_find_gap_code(column->seen, value) < column->seen->code_count))
        return 0;
    if (nines && (negative || !column->cautious))
        return LIKE_CODE * rest->heaviness;
    if (!(nines || repeated) || (column->cautious && value == 0))
        return INFINITY;
    if (!rest->has_many_values)
        return FILL_VALUE;
    return rest->heaviness * (negative ? LIKE_CODE : nines ? LIKE_PRICE : column->cautious ? PLAIN_AND_COSTLY : PLAIN);
}

static double trimmed_end(const km_tail *tail, size_t at, double trimmed)
{
    for (; at + 1 < tail->count && tail->items[at].weight <= trimmed; at++)
        trimmed -= tail->items[at].weight;
    return tail->items[at].value;
}

static bulk bulk_of(const column_evidence *column, size_t below, size_t above)
{
    enum { HEAVIEST = 30 }; /* which a bulk of nearly one value would pass */
    const km_tail *low = column->tails[0], *high = column->tails[1];
    bulk rest = {{below, above}, low->items[below].value, -high->items[above].value, .cells = column->cells};
    for (size_t side = 0; side < 2; side++)
        for (size_t k = 0; k < rest.cut[side]; k++)
            rest.cells -= column->tails[side]->items[k].weight;
    const double trimmed = fmin(TRIMMED, floor(rest.cells / 5));
    const double inner = -trimmed_end(high, above, trimmed) - trimmed_end(low, below, trimmed);
    rest.range = rest.high - rest.low;
    rest.heaviness = fmin(rest.range / fmax(inner, 0), HEAVIEST);
    rest.has_many_values = low->count == KM_TAIL_SIZE || low->count >= below + above + MANY_VALUES;
    return rest;
}

/* Whether every value outside the bulk is a code or is wild. The wild cells must be few, and set the scale: their
 * share of the variance is more than the bulk's can be, which is (range / 2)^2. */
static bool explain_strays(const column_evidence *column, const bulk *rest, findings *found)
{
    const double fence = 2 * rest->heaviness * rest->heaviness; /* in ranges */
    double sum = 0, squares = 0, farthest = 0;
    *found = (findings){0};
    for (size_t side = 0; side < 2; side++)
        for (size_t k = rest->cut[side]; k--;) {
            const km_weighted_value item = column->tails[side]->items[k];
            const double value = (side ? -item.value : item.value) + 0.0;
            const double distance = (column->tails[side]->items[rest->cut[side]].value - item.value) / rest->range;
            if (distance > code_distance(column, rest, value, item.weight > 1) &&
                found->strays.code_count < MOST_CODES) {
                found->strays.codes[found->strays.code_count++] = value;
                found->coded_cells += (size_t)item.weight;
            } else if (distance > fence) {
                found->wild_cells += (size_t)item.weight;
                sum += item.weight * (side ? 1 : -1) * (distance + 0.5); /* from the middle of the bulk */
                squares += item.weight * distance * distance;
                farthest = fmax(farthest, distance);
            } else {
                return false;
            }
        }
    if (!found->wild_cells)
        return true;
    found->strays.low = fmax(rest->low - fence * rest->range, -DBL_MAX);
    found->strays.high = fmin(rest->high + fence * rest->range, DBL_MAX);
    found->strays.far_scale = fmin(farthest * rest->range / FARTHEST_FEATURE, DBL_MAX);
    found->strays.far_mean = sum / farthest * FARTHEST_FEATURE / column->rows;
    return (double)found->wild_cells <= 1 + rest->cells / WILD_ONE_IN && 4 * squares > rest->cells;
}

/* A quick test: the bulk can start at `cut` only after a gap that is wider than its first step, or after a negative
 * code. A full tail keeps enough values to be trimmed. */
static bool may_start_bulk(const km_tail *tail, size_t cut, bool is_low)
{
    const bool full = tail->count == KM_TAIL_SIZE;
    const size_t ahead = full ? TRIMMED - 1 : 1;
    if (!cut || cut + ahead >= tail->count)
        return !cut;
    const double outside = tail->items[cut - 1].value, first = tail->items[cut].value;
    return first - outside > 2 * (tail->items[cut + ahead].value - first) ||
           (is_low && outside <= -LEAST_CODE && first >= 0);
}

/* The most values that can be explained as strays. */
static findings find_strays(const column_evidence *column)
{
    findings best = {0}, tried;
    size_t most = 0;
    for (size_t below = 0; below < column->tails[0]->count; below++) {
        if (!may_start_bulk(column->tails[0], below, true))
            continue;
        for (size_t above = 0; above < column->tails[1]->count; above++) {
            if (below + above <= most || !may_start_bulk(column->tails[1], above, false))
                continue;
            const bulk rest = bulk_of(column, below, above);
            if (rest.range > 0 && rest.cells >= FEWEST_IN_BULK && explain_strays(column, &rest, &tried)) {
                best = tried;
                most = below + above;
            }
        }
    }
    return best;
}

/* Where a column has gaps of several kinds, each is listed, so that it gets a mark of its own. */
static void list_other_gaps(const bool has_gap[KM_GAP_KINDS], km_strays *strays)
{
    const double spellings[KM_GAP_KINDS] = {NAN, INFINITY, -INFINITY};
    km_strays all = *strays;
    all.code_count = 0;
    for (km_gap_kind kind = 0; kind < KM_GAP_KINDS; kind++)
        if (has_gap[kind])
            all.codes[all.code_count++] = spellings[kind];
    for (size_t k = 0; k < strays->code_count; k++)
        all.codes[all.code_count++] = strays->codes[k];
    if (all.code_count > 1)
        *strays = all;
}

static void tell_of_strays(const inference *in, const km_column *column, const findings *found, bool acted_on)
{
    char text[KM_NUMBER_SIZE];
    km_buffer codes = {.arena = in->scratch};
    const char *format = column->notation.date_format;
    for (size_t k = 0; k < found->strays.code_count; k++) {
        const double code = found->strays.codes[k];
        km_append(&codes, "%s%s", k ? " or " : "",
                  format ? km_write_date(km_seconds_of(code), format, text) : km_format_number(code, text));
    }
    if (!acted_on) {
        km_warn(in->ctx, "column \"%.60s\": %zu of its cells lie far from the rest, and flatten them under --scale %s",
                column->name, found->coded_cells + found->wild_cells, km_scale_names[in->schema->scale]);
        return;
    }
    if (found->coded_cells && !in->scratch->failed)
        km_note(in->ctx, "column \"%.60s\": %s marks a gap, in %zu cell%s (--na '' overrides)", column->name,
                codes.text, found->coded_cells, found->coded_cells == 1 ? "" : "s");
    if (found->wild_cells)
        km_note(in->ctx, "column \"%.60s\": %zu wild cell%s left out of its scale", column->name, found->wild_cells,
                found->wild_cells == 1 ? " is" : "s are");
}

static bool is_searched(const inference *in, size_t c)
{
    const km_role role = in->schema->columns[c].role;
    if (role == KM_ROLE_TARGET)
        return in->needs->fits && in->needs->target >= KM_TARGET_VALUES && !in->codes[c] && !in->surveys[c].words;
    return role == KM_ROLE_NUMBER && in->schema->needs_tails && c != in->time;
}

/* Wild targets are for the fit to weigh, so a target has only codes. */
static findings examine(const inference *in, const km_summaries *summaries, size_t c, const km_strays *seen)
{
    const km_column_summary *summary = &summaries->items[c];
    const bool target = in->schema->columns[c].role == KM_ROLE_TARGET;
    const bool cautious = target || in->needs->fixed_features || in->parameters->missing != KM_MISSING_MEAN;
    findings found = {0};
    if (is_searched(in, c))
        found = find_strays(&(column_evidence){
            {&summary->low, &summary->high}, (double)summary->moments.count, (double)summaries->rows, cautious, seen});
    if (target) {
        found.wild_cells = 0;
        found.strays.low = found.strays.high = 0;
    }
    if (target || in->needs->fixed_features)
        found.strays.far_scale = 0;
    return found;
}

km_status km_infer_strays(inference *in)
{
    enum { MOST_NAMED = 10 };
    km_schema *schema = in->schema;
    const char *given_codes = in->parameters->missing_codes;
    if (schema->sparse || (given_codes && !*given_codes))
        return KM_OK;
    const bool spreads = schema->scale == KM_SCALE_STANDARD || schema->scale == KM_SCALE_MINMAX;
    const bool chosen = in->parameters->scale || km_uses_range_file(in->parameters);
    schema->needs_tails = !in->sources && !in->parameters->ranges && (spreads || (!chosen && in->needs->tries_kernels));
    if (!in->data->statistics)
        KM_TRY(km_summarise(in->ctx, in->scratch, in->data, *in->selection, schema, &in->summaries));
    const km_summaries *summaries = in->data->statistics ? &in->data->statistics->stated : &in->summaries;
    if (!summaries->rows)
        return KM_OK;
    km_strays seen = {0};
    for (size_t c = 0; c < schema->column_count; c++) {
        const km_strays own = examine(in, summaries, c, &seen).strays;
        for (size_t k = 0; k < own.code_count && seen.code_count < KM_MOST_GAP_CODES; k++)
            if (own.codes[k] < 0 && km_find_gap_code(&seen, own.codes[k]) == seen.code_count)
                seen.codes[seen.code_count++] = own.codes[k];
    }
    size_t named = 0;
    for (size_t c = 0; c < schema->column_count; c++) {
        km_column *column = &schema->columns[c];
        if (column->direction) /* its guarantee is for every value */
            continue;
        const findings found = examine(in, summaries, c, &seen);
        const bool acted_on = is_searched(in, c) && (!chosen || column->role == KM_ROLE_TARGET);
        if (found.coded_cells + found.wild_cells && (named++ < MOST_NAMED || column->role == KM_ROLE_TARGET))
            tell_of_strays(in, column, &found, acted_on);
        if (acted_on)
            column->strays = found.strays;
        if (acted_on && column->role == KM_ROLE_NUMBER)
            list_other_gaps(summaries->items[c].has_gap, &column->strays);
    }
    if (named > MOST_NAMED)
        km_note(in->ctx, "%zu columns in all have such cells", named);
    return km_arena_check(in->ctx, in->scratch);
}
