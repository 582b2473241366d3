#include "table/read/typed/chunk.h"

#include "table/table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR };

/* Arrow does not promise that a buffer is aligned. */
#define LOAD(type, address) (*(const type *)memcpy(&(type){0}, (address), sizeof(type)))

static bool bit_at(const uint8_t *bits, size_t position)
{
    return bits[position / 8] >> position % 8 & 1;
}

static bool is_present(const km_chunk *chunk, size_t row)
{
    return chunk->type.kind != KM_CELLS_NULL && (!chunk->own.bits || bit_at(chunk->own.bits, chunk->own.first + row)) &&
           (!chunk->parent.bits || bit_at(chunk->parent.bits, chunk->parent.first + row));
}

static const char *value_at(const km_chunk *chunk, size_t row)
{
    return chunk->values + (chunk->first + row) * chunk->stride;
}

/* An unsigned integer of 64 bits comes back modulo 2^64. */
static int64_t integer_at(const km_chunk *chunk, size_t row)
{
    const char *value = value_at(chunk, row);
    const bool has_sign = chunk->type.kind != KM_CELLS_UNSIGNED;
    switch (chunk->type.size) {
    case 1: return has_sign ? (int64_t)LOAD(int8_t, value) : (int64_t)LOAD(uint8_t, value);
    case 2: return has_sign ? (int64_t)LOAD(int16_t, value) : (int64_t)LOAD(uint16_t, value);
    case 4: return has_sign ? (int64_t)LOAD(int32_t, value) : (int64_t)LOAD(uint32_t, value);
    default: return LOAD(int64_t, value);
    }
}

/* IEEE 754's binary16 has a sign, 5 bits of exponent with the bias 15, and 10 of fraction. Moved into a float's fields,
 * which have the bias 127, they give the value over 2^112. */
static double half_value(uint16_t bits)
{
    enum { EXPONENT = 0x7c00, MAGNITUDE = 0x7fff };
    const uint32_t sign = (uint32_t)(bits >> 15) << 31, fields = (uint32_t)(bits & MAGNITUDE) << 13;
    if (!(bits & EXPONENT)) /* arithmetic on a subnormal float is slow */
        return (sign ? -0x1p-24 : 0x1p-24) * (bits & MAGNITUDE);
    const uint32_t single = sign | fields | ((bits & EXPONENT) == EXPONENT ? UINT32_C(0xff) << 23 : 0);
    return 0x1p112 * LOAD(float, &single);
}

static inline double load_number(km_typed_kind kind, size_t size, const char *value)
{
    const bool has_sign = kind != KM_CELLS_UNSIGNED, real = kind == KM_CELLS_FLOAT;
    switch (size) {
    case 1: return has_sign ? (double)LOAD(int8_t, value) : (double)LOAD(uint8_t, value);
    case 2:
        return real       ? half_value(LOAD(uint16_t, value))
               : has_sign ? (double)LOAD(int16_t, value)
                          : (double)LOAD(uint16_t, value);
    case 4:
        return real       ? (double)LOAD(float, value)
               : has_sign ? (double)LOAD(int32_t, value)
                          : (double)LOAD(uint32_t, value);
    default:
        return real ? LOAD(double, value) : has_sign ? (double)LOAD(int64_t, value) : (double)LOAD(uint64_t, value);
    }
}

void km_decode_numbers(const km_cell_type *type, const char *values, size_t stride, size_t count, double *numbers)
{
    const km_typed_kind kind = type->kind;
    const size_t size = type->size;
    if (kind == KM_CELLS_UNSIGNED && size == 1 && stride == 1) { /* pixels */
#pragma omp simd
        for (size_t k = 0; k < count; k++)
            numbers[k] = (uint8_t)values[k];
        return;
    }
    for (size_t k = 0; k < count; k++)
        numbers[k] = load_number(kind, size, values + k * stride);
}

/* Follows a cell into any dictionary. False if it is a gap. */
static bool resolve(const km_chunk **chunk, size_t *row)
{
    if (!is_present(*chunk, *row))
        return false;
    if (!(*chunk)->dictionary)
        return true;
    *row = (size_t)integer_at(*chunk, *row);
    *chunk = (*chunk)->dictionary;
    return is_present(*chunk, *row);
}

bool km_chunk_is_sound(const km_chunk *chunk)
{
    if (!chunk->dictionary)
        return true;
    for (size_t row = 0; row < chunk->rows; row++)
        if (is_present(chunk, row) && (uint64_t)integer_at(chunk, row) >= chunk->dictionary->rows)
            return false;
    return true;
}

bool km_chunk_holds_doubles(const km_chunk *chunk)
{
    const km_cell_type *type = &km_chunk_meaning(chunk)->type;
    if ((type->kind != KM_CELLS_SIGNED && type->kind != KM_CELLS_UNSIGNED) || type->size < sizeof(int64_t))
        return type->kind <= KM_CELLS_DURATION;
    const int64_t least = type->kind == KM_CELLS_SIGNED ? 1 - KM_PLAIN_INTEGERS : 0;
    for (size_t i = 0; i < chunk->rows; i++) {
        const km_chunk *cells = chunk;
        size_t row = i;
        const int64_t value = resolve(&cells, &row) ? integer_at(cells, row) : 0;
        if (value < least || value >= KM_PLAIN_INTEGERS)
            return false;
    }
    return true;
}

static double number_at(const km_chunk *chunk, size_t row)
{
    if (!resolve(&chunk, &row))
        return NAN;
    const double number = load_number(chunk->type.kind, chunk->type.size, value_at(chunk, row));
    return chunk->type.kind == KM_CELLS_DURATION ? number / (double)chunk->type.ticks : km_as_cell(number);
}

void km_chunk_numbers(const km_chunk *chunk, size_t first, size_t count, double *numbers, size_t stride)
{
    if (!km_chunk_is_plain(chunk)) {
        for (size_t i = 0; i < count; i++)
            numbers[i * stride] = number_at(chunk, first + i);
        return;
    }
    const char *values = value_at(chunk, first);
    for (size_t i = 0, step = chunk->stride; i < count; i++)
        numbers[i * stride] = km_as_cell(LOAD(double, values + i * step));
}

/* The value is a two's complement integer of up to 256 bits, in the machine's byte order, over 10^scale. */
static void spell_decimal(const km_cell_type *type, const char *value, km_buffer *text)
{
    enum { MOST_LIMBS = 8, MOST_DIGITS = 78 };
    const size_t count = type->size / sizeof(uint32_t);
    uint32_t limbs[MOST_LIMBS] = {0}; /* from the least significant */
    for (size_t k = 0; k < count; k++)
        limbs[__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? k : count - 1 - k] =
            LOAD(uint32_t, value + k * sizeof *limbs);
    const bool negative = limbs[count - 1] >> 31;
    if (negative)
        for (uint64_t k = 0, carry = 1; k < count; k++, carry >>= 32)
            limbs[k] = (uint32_t)(carry += (uint32_t)~limbs[k]);
    const int places = type->scale > 0 && type->scale < MOST_DIGITS ? type->scale : 0;
    char spelt[MOST_DIGITS + sizeof "-."], *start = spelt + sizeof spelt;
    bool more = true;
    for (int digits = 0; more || digits <= places; digits++) {
        uint64_t rest = 0;
        more = false;
        for (size_t k = count; k-- > 0; rest %= 10) {
            rest = rest << 32 | limbs[k];
            limbs[k] = (uint32_t)(rest / 10);
            more |= limbs[k] != 0;
        }
        if (places && digits == places)
            *--start = '.';
        *--start = (char)('0' + rest);
    }
    if (negative)
        *--start = '-';
    km_append_bytes(text, start, (size_t)(spelt + sizeof spelt - start));
    if (places != type->scale)
        km_append(text, "e%d", -type->scale);
}

static void spell_clock(int seconds, int64_t fraction, int64_t ticks, km_buffer *text)
{
    const int64_t nanoseconds = 1000000000;
    km_append(text, "%02d:%02d:%02d", seconds / HOUR, seconds / MINUTE % 60, seconds % MINUTE);
    if (fraction)
        km_append(text, ".%09" PRId64, fraction * (nanoseconds / ticks));
}

/* In ISO 8601. A timestamp with a zone is given on that zone's clock, which a date's hour and weekday follow. */
static const char *spell_instant(const km_cell_type *type, int64_t value, km_buffer *text)
{
    const int64_t earliest = -30610224000, latest = 253402300799; /* the years 1000 to 9999, as km_read_date has them */
    const int64_t fraction = (value % type->ticks + type->ticks) % type->ticks;
    const int64_t seconds = value / type->ticks - (value % type->ticks < 0);
    if (seconds < earliest || seconds > latest)
        return "is a date outside the years 1000 to 9999";
    const double ahead = type->zones ? type->zones(type->zone, seconds) : type->offset;
    if (!(fabs(ahead) < DAY))
        return "has a time zone that is unknown";
    const int minutes = (int)ahead / MINUTE;
    const time_t local = (time_t)(seconds + (int64_t)minutes * MINUTE);
    struct tm fields = {0};
    gmtime_r(&local, &fields);
    const int clock = fields.tm_hour * HOUR + fields.tm_min * MINUTE + fields.tm_sec;
    km_append(text, "%d-%02d-%02d", fields.tm_year + 1900, fields.tm_mon + 1, fields.tm_mday);
    if (clock || fraction || type->zone) {
        km_append_bytes(text, " ", 1);
        spell_clock(clock, fraction, type->ticks, text);
    }
    if (type->zone)
        km_append(text, "%c%02d:%02d", minutes < 0 ? '-' : '+', abs(minutes) / 60, abs(minutes) % 60);
    return NULL;
}

/* A view is a length, and then a short string itself; or else a prefix, a buffer's number, and a place in that. */
static const char *string_at(const km_chunk *chunk, size_t row, int64_t *length)
{
    enum { LONGEST_INLINE = 12, INLINE_AT = 4, BUFFER_AT = 8, PLACE_AT = 12 };
    const char *value = value_at(chunk, row);
    if (chunk->type.kind == KM_CELLS_STRING) {
        const int64_t start = integer_at(chunk, row);
        *length = integer_at(chunk, row + 1) - start;
        return *length ? (const char *)chunk->text[0] + start : "";
    }
    if (chunk->type.kind == KM_CELLS_STRING_VIEW) {
        *length = LOAD(int32_t, value);
        return *length <= LONGEST_INLINE
                   ? value + INLINE_AT
                   : (const char *)chunk->text[LOAD(int32_t, value + BUFFER_AT)] + LOAD(int32_t, value + PLACE_AT);
    }
    const char *string = *(const char *const *)value;
    *length = string ? (int64_t)strlen(string) : 0;
    return string ? string : "";
}

const char *km_chunk_spell(const km_chunk *chunk, size_t row, km_buffer *text)
{
    if (!resolve(&chunk, &row))
        return NULL;
    const km_cell_type *type = &chunk->type;
    if (type->kind >= KM_CELLS_STRING) {
        int64_t length = 0;
        const char *string = string_at(chunk, row, &length);
        if (length < 0)
            return "ends before it starts";
        km_append_bytes(text, string, (size_t)length);
        return memchr(string, '\0', (size_t)length) ? "holds a NUL character" : NULL;
    }
    if (type->kind == KM_CELLS_BOOLEAN) {
        const char *word = bit_at((const uint8_t *)chunk->values, chunk->first + row) ? "True" : "False";
        km_append_bytes(text, word, strlen(word));
        return NULL;
    }
    if (type->kind == KM_CELLS_DECIMAL) {
        spell_decimal(type, value_at(chunk, row), text);
        return NULL;
    }
    const int64_t value = integer_at(chunk, row);
    if (type->kind == KM_CELLS_DATE || type->kind == KM_CELLS_TIMESTAMP)
        return spell_instant(type, type->kind == KM_CELLS_DATE ? value * DAY : value, text);
    if (type->kind == KM_CELLS_TIME && (value < 0 || value > DAY * type->ticks))
        return "is a time outside the day";
    if (type->kind == KM_CELLS_TIME)
        spell_clock((int)(value / type->ticks), value % type->ticks, type->ticks, text);
    else if (type->kind == KM_CELLS_UNSIGNED)
        km_append(text, "%" PRIu64, (uint64_t)value);
    else
        km_append(text, "%" PRId64, value);
    return NULL;
}
