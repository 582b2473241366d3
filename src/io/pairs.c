#include "io/pairs.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define BLANKS " \t"

size_t km_count_pairs(const char *text)
{
    size_t count = 0;
    for (size_t i = 0, length = strlen(text); i < length; i++)
        count += text[i] == ':';
    return count;
}

/* Heapsort, as it needs no memory. */
static void sift(uint32_t *indices, double *values, size_t at, size_t count)
{
    const uint32_t index = indices[at];
    const double value = values[at];
    for (size_t child = 2 * at + 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && indices[child + 1] > indices[child];
        if (indices[child] <= index)
            break;
        indices[at] = indices[child];
        values[at] = values[child];
    }
    indices[at] = index;
    values[at] = value;
}

static void sort_pairs(uint32_t *indices, double *values, size_t count)
{
    for (size_t at = count / 2; at--;)
        sift(indices, values, at, count);
    while (count-- > 1) {
        const uint32_t index = indices[count];
        const double value = values[count];
        indices[count] = indices[0];
        values[count] = values[0];
        indices[0] = index;
        values[0] = value;
        sift(indices, values, 0, count);
    }
}

static bool reject(char problem[KM_PROBLEM_SIZE], const char *word, const char *reason)
{
    snprintf(problem, KM_PROBLEM_SIZE, "\"%.*s\" %s", (int)km_min(strcspn(word, BLANKS), 60), word, reason);
    return false;
}

static bool parse_pair(const char **text, uint32_t *index, double *value, char problem[KM_PROBLEM_SIZE])
{
    const char *word = *text, *at = word;
    uint64_t number = 0;
    for (; *at >= '0' && *at <= '9'; at++)
        number = km_min(10 * number + (uint64_t)(*at - '0'), (size_t)INT32_MAX + 1);
    if (at == word || *at != ':')
        return reject(problem, word, "is not index:value, with a whole index from 0");
    if (number > INT32_MAX)
        return reject(problem, word, "has an index past the limit of 2147483647");
    *index = (uint32_t)number;
    *value = km_scan_number(at + 1, text);
    if (!number && at[1] == '?') { /* libsvm's README writes a test row's serial so */
        *value = 0;
        *text = at + 2;
    }
    if (isfinite(*value) && (!**text || km_is_blank(**text)))
        return true;
    snprintf(problem, KM_PROBLEM_SIZE, "feature %u: \"%.*s\" is not a finite number%s", *index,
             (int)km_min(strcspn(at + 1, BLANKS), 60), at + 1,
             **text == ',' ? "; this format needs a decimal point" : "");
    return false;
}

bool km_parse_pairs(const char *text, uint32_t *indices, double *values, size_t *count, char problem[KM_PROBLEM_SIZE])
{
    bool rising = true;
    size_t n = *count = 0;
    for (;; n++) {
        while (km_is_blank(*text))
            text++;
        if (!*text)
            break;
        uint32_t index = 0;
        double value = 0;
        if (!parse_pair(&text, &index, &value, problem))
            return false;
        indices[n] = index;
        values[n] = value;
        rising = rising && (!n || index > indices[n - 1]);
    }
    if (!rising)
        sort_pairs(indices, values, n);
    for (size_t k = 1; k < n && !rising; k++)
        if (indices[k] == indices[k - 1]) {
            snprintf(problem, KM_PROBLEM_SIZE, "index %u is repeated", indices[k]);
            return false;
        }
    *count = n;
    return true;
}
