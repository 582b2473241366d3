/* Works out a table's schema: which column is the target, and which are numbers, categories or strings. */
#ifndef KM_TABLE_SCHEMA_INFER_H
#define KM_TABLE_SCHEMA_INFER_H

#include "kernel/expression.h"
#include "options/parameters.h"
#include "table/encode/columns.h"

/* What the method and the kernel ask of the data. */
typedef struct {
    km_target_use target;
    bool fits;         /* a model is to be fitted, so a row of totals is left out */
    bool scale_tables; /* the default scaling of a table is `standard` */
    bool row_weights;  /* weights that the file gives its rows count */
    bool target_gaps;  /* a row may lack some of its targets */
    bool takes_labels; /* a row may have several */
    /* Something counts on a feature for each column of numbers: a list of widths, a formula in x and z, a range file or
     * libsvm's model format. Gaps then get no marks, and a counter stays. */
    bool fixed_features;
    bool svm_asked;          /* by an option, so that whole numbers that recur are classes, however many */
    bool keeps_named_target; /* where no target is needed, a column that is only named like one is a feature */
    bool precomputed;
    bool names_columns;  /* the kernel picks its own columns */
    bool edge_labels;    /* it reads those of graphs */
    bool tries_kernels;  /* --auto chooses it, so free text beside other features and any labels of edges are kept */
    bool searches;       /* the fit is chosen on folds, and must treat a new level as they treat one that they lack */
    bool all_strings;    /* every text column is a string */
    bool default_kernel; /* if free text is the only feature, it is a string */
    const char *only;    /* NULL, or a list of the only columns to use; then none is a target */
    const bool *strings; /* NULL, or for each column whether the kernel reads it as a string */
    /* The rows of --holdout, rising. They are not selected, and count only for how cells are spelt, and for the
     * classes. */
    km_selection held_back;
} km_needs;

/* Works out the schema, in `lasting`, and says what it guessed. Points `table` at its cells as the schema reads them.
 * Rows with no target or no weight are not selected. */
km_status km_schema_infer(km_context *ctx, km_arena *lasting, km_arena *arena, const km_data **table,
                          const km_read_parameters *parameters, const km_needs *needs, km_schema *schema,
                          km_selection *selection);
/* Finds only the target, the weight and the ignored columns, with no notes or warnings. */
km_status km_schema_outline(km_context *ctx, km_arena *arena, const km_data *data, const km_read_parameters *parameters,
                            km_target_use target, km_schema *schema);
/* Whether a header cell is one of the names that mark the target. */
bool km_names_target(const char *name);
/* Fills in what the kernel asks of this data. */
km_status km_expression_needs(km_context *ctx, km_arena *arena, const km_expression *expression, const km_data *data,
                              km_needs *needs);

/* Whether a numeric column is an id: distinct whole numbers, with the name or the place of one. */
bool km_is_identifier(const km_data *data, size_t column);

#endif
