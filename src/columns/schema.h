/* What each column of the training file means, and how its cells become features. A model keeps its schema. */
#ifndef KM_COLUMNS_SCHEMA_H
#define KM_COLUMNS_SCHEMA_H

#include "columns/calendar.h"
#include "columns/levels.h"
#include "points/layout.h"
#include "points/targets.h"

typedef enum {
    KM_SCALE_UNSET,
    KM_SCALE_STANDARD,
    KM_SCALE_MINMAX,
    KM_SCALE_ROBUST,
    KM_SCALE_RANK,
    KM_SCALE_NONE,
    KM_SCALES
} km_scale;

extern const char *const km_scale_names[KM_SCALES];

typedef struct {
    double centre, scale; /* a scale of 0 makes the feature 0 */
} km_scaling;

/* Takes the place of the scalings under KM_SCALE_RANK. It has warps alone, and no `starts` under any other scaling. */
typedef km_embedding km_rank_tables;

/* How a column's text spells its numbers. It is {0} where they are plain. */
typedef struct {
    const char *date_format; /* NULL, or as km_read_date takes it; the numbers are then years */
    const char *unit;        /* NULL, or that of amounts, which may be empty */
    bool decimal_comma;      /* of amounts */
    bool local_clock;        /* the cycles follow the clock of each cell's zone; else that of UTC */
    bool takes_words;        /* a word is a gap, and a bound or a range is a number that is marked as a gap is */
} km_notation;

static inline bool km_has_notation(const km_notation *notation)
{
    return notation->date_format || notation->unit;
}

enum { KM_MOST_GAP_CODES = 8 };

/* The numbers of a column that are no measurements. It is {0} where there are none. */
typedef struct {
    /* Values that stand for a gap. The mark of a gap is k + 1 for codes[k], and 1 for any other. So that those others
     * stay distinct, the first code is NaN if training had some. */
    size_t code_count;
    double codes[KM_MOST_GAP_CODES];
    /* The fence, unless low == high. A value outside it is wild, and had no part in the scaling. */
    double low, high;
    /* If the scale is not 0, a wild value takes the column's mean. A last feature is then d / far_scale - far_mean,
     * where d is a wild value less that mean, and 0 for any other. */
    double far_scale, far_mean;
} km_strays;

static inline bool km_has_fence(const km_strays *strays)
{
    return strays->low < strays->high;
}

static inline bool km_is_wild(const km_strays *strays, double value)
{
    return km_has_fence(strays) && (value < strays->low || value > strays->high);
}

/* Its place among the codes, or else their count. */
static inline size_t km_find_gap_code(const km_strays *strays, double value)
{
    size_t k = 0;
    while (k < strays->code_count && strays->codes[k] != value)
        k++;
    return k;
}

typedef struct {
    const char *name;
    km_role role;
    km_cycle_set cycles; /* of a date; their features follow any mark of gaps */
    size_t position;     /* of its first feature, or among the objects */
    km_scaling scaling;
    double mean;      /* stands in for a missing cell */
    bool marks_gaps;  /* a further feature is 0 unless the cell is missing, or is a level that training never saw */
    bool coded;       /* a category is one feature: its level from 0, or past those a gap, or an unseen level */
    bool iso_dates;   /* the file declared dates, and its reader gave them in ISO 8601 */
    bool residues;    /* a string is read in upper case and without a last *, as FASTA means it */
    bool one_case;    /* a string is read in the only letter case that its alphabet has */
    bool groups;      /* it is an id whose rows stay in one fold; not saved */
    bool orders;      /* it is a date that is taken for that of --time; not saved */
    bool edge_labels; /* a graph keeps them */
    bool declared; /* by --categorical, so that a word such as NA is a value; not saved, as the levels then have it */
    int direction; /* 1 for --increasing, and -1 for --decreasing; not saved */
    double limit;  /* 0, or the largest size of the scaled number */
    km_strays strays;
    km_notation notation;
    km_levels levels;
    const char *alphabet;               /* of a string: the symbols that training saw */
    struct km_frequencies *frequencies; /* of a string: NULL, or those of its words in training */
} km_column;

typedef struct {
    bool named, sparse, decimal_comma; /* as in km_heading */
    bool zero_based;                   /* sparse training data used index 0 */
    bool precomputed;                  /* the features are kernel values */
    bool open_ended;                   /* a precomputed row may have more than `features` values */
    bool row_weights;                  /* training uses the weights that the file gives its rows; not saved */
    bool target_gaps;                  /* training keeps a row that has only some of its targets; not saved */
    bool twin_names;                   /* some columns' names differ only by letter case */
    bool needs_tails;                  /* training looks for stray cells among the features; not saved */
    bool ends_in_totals;               /* the training file's last row only sums the others; not saved */
    km_scale scale;
    size_t column_count;
    km_column *columns;
    size_t features; /* of sparse data, the largest index */
    size_t objects, targets, error_columns;
    size_t training_rows; /* in which the levels were met; a model file has them in its report */
    km_levels classes;    /* none where the target is a value */
    km_levels missing_codes;
    /* Each target is a label that a row has or lacks. In sparse data their columns all read the one cell. */
    bool multilabel;
    /* Scaled sparse data: the indices that training used, rising. Others pass unscaled, or are dropped. */
    size_t scaled_count;
    uint32_t *scaled_indices;
    km_scaling *scalings;
    bool drops_unscaled;
    km_rank_tables ranks; /* for each of a table's features, or for each scaled index */
    /* Not saved: whether svm-scale can do this scaling from a range file, and any ranges that are to be written to it.
     */
    bool has_range_file;
    const struct km_ranges *ranges;
    /* Maps that a kernel can name, in embed(). */
    size_t embedding_count;
    km_embedding *embeddings;
} km_schema;

typedef enum {
    KM_TARGET_NONE, /* none is needed; a column named like one is left out */
    KM_TARGET_CLASSES,
    KM_TARGET_VALUES,
    KM_TARGET_BY_TYPE, /* words are classes, numbers are values */
    KM_TARGET_GUESS,   /* the same, but a few whole numbers are classes too, unless they look like a measurement */
} km_target_use;

/* A cell that says nothing which training could learn from. */
typedef enum { KM_NEW_LEVEL, KM_GAP, KM_NOVELTIES, KM_NO_NOVELTY = KM_NOVELTIES } km_novelty;

#define KM_BAD_ERROR_CELL "is not a standard deviation: a number, 0 or more"

/* Sets each column's position, and the counts that follow from the roles. */
void km_schema_lay_out(km_schema *schema);
/* What kernels see of it. Marks the arena if memory runs out, and then has no fields. */
km_feature_layout km_layout_of(km_arena *arena, const km_schema *schema);
/* Takes the document frequencies that a kernel has learned in the schema's layout. */
void km_keep_frequencies(const km_feature_layout *layout, const km_schema *schema);
/* Gives each category a feature for unseen levels, or if `may_code` and its levels are many, makes it a code. */
void km_prepare_categories(km_schema *schema, bool may_code);
/* The schema's column that a feature comes from. NULL for sparse data, where each feature stands alone. */
const km_column *km_column_of_feature(const km_schema *schema, uint32_t feature);
/* That of its column, if it is the number itself; else 0. */
int km_direction_of(const km_schema *schema, uint32_t feature);
bool km_has_directions(const km_schema *schema);
/* The nth column with this role, from 0; KM_NONE if there is none. */
uint32_t km_schema_find_role(const km_schema *schema, km_role role, size_t nth);

static inline bool km_schema_has_weights(const km_schema *schema)
{
    return schema->row_weights || km_schema_find_role(schema, KM_ROLE_WEIGHT, 0) != KM_NONE;
}

/* The column of a target's known errors, which may be one that all share; or KM_NONE. */
static inline uint32_t km_error_column(const km_schema *schema, size_t target)
{
    const uint32_t own = km_schema_find_role(schema, KM_ROLE_ERROR, target);
    return own == KM_NONE ? km_schema_find_role(schema, KM_ROLE_ERROR, 0) : own;
}

bool km_schema_has_notations(const km_schema *schema);
bool km_schema_has_strays(const km_schema *schema);
/* Whether some cells mean other than a reader takes them to. */
bool km_schema_interprets(const km_schema *schema);

/* A table's features, as `column` or `column=value`; NULL for sparse data. */
const char **km_feature_names(km_arena *arena, const km_schema *schema);
/* One of those, or for want of a name its number. */
const char *km_feature_name(km_arena *arena, const char *const *names, size_t feature);

/* These mark the arena if memory runs out. */
km_notation km_notation_copy(km_arena *arena, km_notation notation);
/* All but the name. */
void km_column_copy(km_arena *arena, const km_column *from, km_column *to);
/* Completes a schema whose column sources[c] is a copy of the model's feature c, with copies of the model's scaling and
 * embeddings. Its features are put in the model's order. */
km_status km_schema_adopt_features(km_context *ctx, km_arena *arena, const km_schema *model, const uint32_t *sources,
                                   km_schema *schema);

static inline const char *km_target_name(const km_schema *schema, size_t target)
{
    return schema->columns[km_schema_find_role(schema, KM_ROLE_TARGET, target)].name;
}

static inline bool km_scales_by_order(km_scale scale)
{
    return scale == KM_SCALE_ROBUST || scale == KM_SCALE_RANK;
}

static inline size_t km_rank_table_count(const km_schema *schema)
{
    return schema->sparse ? schema->scaled_count : schema->features;
}

static inline size_t km_last_scaled_index(const km_schema *schema)
{
    return schema->scaled_count ? schema->scaled_indices[schema->scaled_count - 1] : 0;
}

/* What a default gamma divides by. As after svm-scale, that leaves out any last indices that the scaling drops. */
static inline size_t km_counted_features(const km_schema *schema)
{
    return schema->drops_unscaled ? km_last_scaled_index(schema) : schema->features;
}

/* Where training had no classes, they are the outliers and the inliers. */
static inline double km_class_number(const km_schema *schema, size_t c)
{
    return schema->classes.count ? schema->classes.numbers[c] : c ? 1 : -1;
}

/* The numeric features that it gives. */
static inline size_t km_column_width(const km_column *column)
{
    if (column->role == KM_ROLE_NUMBER)
        return 1U + column->marks_gaps + km_cycle_width(column->cycles) + (column->strays.far_scale > 0);
    if (column->role != KM_ROLE_CATEGORY)
        return 0;
    return column->coded ? 1 : column->levels.count + column->marks_gaps;
}

/* The last of a coded column's codes. That of a gap is one less. */
static inline size_t km_unseen_code(const km_column *column)
{
    return column->levels.count + 1;
}

#endif
