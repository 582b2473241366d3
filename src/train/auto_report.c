#include "train/auto.h"

#include <stdlib.h>

typedef struct {
    double minus_share;
    uint32_t feature; /* the column's first */
} ranked_column;

static json_t *name_of(const km_schema *schema, uint32_t feature)
{
    char number[KM_NUMBER_SIZE];
    const km_column *column = km_column_of_feature(schema, feature);
    return json_string(column ? column->name : km_format_number(feature, number));
}

/* A column matters if it has a twentieth of the first one's share, until those named have nearly all. */
static void describe_columns(const km_schema *schema, const ranked_column *ranked, size_t count, bool useful,
                             km_report *described)
{
    const double nearly_all = 0.95;
    json_t *shares = json_array(), *important = json_array();
    double covered = 0;
    for (size_t c = 0; c < count; covered -= ranked[c++].minus_share) {
        shares = km_json_push(shares, json_pack("{so sf}", "column", name_of(schema, ranked[c].feature), "share",
                                                -ranked[c].minus_share));
        if (useful && covered < nearly_all && 20 * ranked[c].minus_share <= ranked[0].minus_share)
            important = km_json_push(important, name_of(schema, ranked[c].feature));
    }
    km_put(described, "important", important);
    km_put(described, "relevance", shares);
}

km_status km_describe_learned(const km_learned_kernel *kernel, bool useful, km_report *account)
{
    KM_SCRATCH(scratch);
    KM_REPORT(described);
    const km_knots *knots = &kernel->knots;
    const km_schema *schema = kernel->examples->schema;
    ranked_column *ranked = km_alloc(&scratch, knots->column_count, sizeof *ranked);
    json_t *marked = json_array();
    km_relevance relevance;
    for (size_t c = 0; c < schema->column_count; c++)
        if (schema->columns[c].marks_gaps)
            marked = km_json_push(marked, json_string(schema->columns[c].name));
    km_put(&described, "gaps_marked", marked);
    KM_TRY(km_metric_relevance(&scratch, kernel, &relevance));
    for (size_t k = 0; k < knots->count; k++)
        ranked[knots->columns[k]] = (ranked_column){-relevance.columns[knots->columns[k]], knots->features[k]};
    qsort(ranked, knots->column_count, sizeof *ranked, km_compare_doubles);
    km_put(&described, "features", km_json_count(knots->count));
    km_put(&described, "metric", json_string(kernel->theta.matrix ? "full" : "diagonal"));
    km_put(&described, "rank_share", km_json_number(relevance.rank_share));
    km_put(&described, "warp_share", km_json_number(relevance.terms[KM_WARP_TERM]));
    km_put(&described, "metric_share", km_json_number(relevance.terms[KM_METRIC_TERM]));
    km_put(&described, "plain_share", km_json_number(relevance.terms[KM_PLAIN_TERM]));
    describe_columns(schema, ranked, knots->column_count, useful, &described);
    km_put(account, "auto", json_incref(described.root));
    return KM_OK;
}
