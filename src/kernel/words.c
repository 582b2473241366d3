/* The bag of words: a feature is the number of occurrences of a run of up to n words, perhaps times its idf. */
#include "kernel/words.h"

#include "kernel/named.h"
#include "points/words.h"

static size_t order_of(const km_node *kernel)
{
    return (size_t)km_argument(kernel, 0);
}

static bool uses_idf(const km_node *node)
{
    return km_node_is(node, "words") && km_argument(node, 1) != 0;
}

static void count_terms(const km_node *kernel, const km_points *points, size_t i, km_arena *scratch, km_tally *tally)
{
    const km_frequencies *frequencies = uses_idf(kernel) ? kernel->object->frequencies : NULL;
    const km_words words = km_split_words(scratch, km_string_of(kernel, points, i));
    for (size_t w = 0; w < words.count; w++)
        for (size_t n = 1; n <= order_of(kernel) && w + n <= words.count; n++) {
            const char *term = words.text + words.starts[w];
            const size_t length = km_term_length(words, w, n);
            km_tally_add_amount(tally, term, length, frequencies ? km_idf(frequencies, term, length) : 1);
        }
}

static void name_term(const km_node *kernel, const char *key, size_t length, km_buffer *name)
{
    (void)kernel;
    km_append_bytes(name, key, length);
}

const km_object_kernel km_bag_of_words = {KM_ROLE_STRING, .count = count_terms, .name = name_term};

static bool suffices(const km_field *field, const km_node *kernel)
{
    return field->frequencies && field->frequencies->order >= order_of(kernel);
}

km_status km_learn_frequencies(km_context *ctx, km_arena *arena, km_node *kernel, const km_points *points,
                               km_field *fields)
{
    for (size_t k = 0; k < kernel->count; k++)
        KM_TRY(km_learn_frequencies(ctx, arena, kernel->children[k], points, fields));
    if (!uses_idf(kernel))
        return KM_OK;
    km_field *field = fields ? fields : km_clone(arena, kernel->object, 1, sizeof *field);
    KM_TRY(km_arena_check(ctx, arena));
    while (field->role != KM_ROLE_STRING || field->position != kernel->object->position)
        field++;
    kernel->object = field;
    return suffices(field, kernel) ? KM_OK
                                   : km_count_documents(ctx, arena, &points->objects[field->position], points->count,
                                                        order_of(kernel), &field->frequencies);
}

static bool lacks_frequencies(const km_node *node)
{
    return uses_idf(node) && !suffices(node->object, node);
}

bool km_has_frequencies(const km_node *kernel)
{
    return !km_node_any(kernel, lacks_frequencies);
}
