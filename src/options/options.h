/* The option table's insides. Parsing, --help and the checks of a fit all read it. */
#ifndef KM_OPTIONS_OPTIONS_H
#define KM_OPTIONS_OPTIONS_H

#include "fit/method.h"
#include "model/formats/formats.h"
#include "options/grid.h"
#include "options/parameters.h"
#include "solve/eigen/dense.h"
#include "validate/folds.h"
#include "validate/score.h"

#include <kernmach/options.h>

typedef enum {
    KM_FLAG,
    KM_TEXT,
    KM_LIST,   /* text; giving it again adds to it */
    KM_LINES,  /* the same, with a line for each value, since those may hold commas */
    KM_WORD,   /* one of the words in its argument */
    KM_CHOICE, /* the same, kept as an enum */
    KM_METHOD, /* the same, kept as the method's row */
    KM_MODEL,  /* a path, kept as the model that is there */
    KM_RANGES, /* a path, kept as the ranges that are there */
    KM_GRID,   /* a list, kept as its axes */
    KM_FOLDS,  /* a count, or KM_LEAVE_ONE_OUT */
    KM_CHARACTER,
    KM_REAL, /* from here on, numbers */
    KM_ABOVE_ZERO,
    KM_INTEGER, /* kept as a size_t */
    KM_SWITCH,  /* 0 or 1, kept as a bool */
    KM_BYTES,
} km_option_kind;

#define KM_NO_SETTING SIZE_MAX /* only a tool reads it */
#define KM_LIBSVM_SECTION "As in libsvm"

typedef struct {
    km_option option;
    km_option_kind kind;
    bool searchable; /* --grid can vary it */
    size_t offset;   /* in km_options */
    double least, most;
} km_option_row;

/* NULL past the last. */
const km_option_row *km_option_row_at(size_t index);
extern const size_t km_option_count;
bool km_method_reads(const km_method *method, const km_option *option);

/* What cross-validation and a search can be told. */
typedef struct {
    bool tune, automatic, untuned;
    bool keeps_kernel; /* a likelihood sets only the noise, and an amplitude that the kernel lacks */
    km_grid grid;
    size_t folds; /* or KM_UNSET, or KM_LEAVE_ONE_OUT */
    km_criterion metric;
    const char *positive, *threshold;
    double holdout, max_time;
} km_search_parameters;

enum { KM_MOST_OPTIONS = 160 };

struct km_options {
    km_arena arena;
    const km_method *method;
    km_model *source_model; /* of --kernel-from; `read` and `kernel` point into it */
    size_t member;
    size_t svm_type;
    const char *class_weight, *label_weight;
    km_read_parameters read;
    km_kernel_parameters kernel;
    km_fit_parameters fit;
    km_search_parameters search;
    km_output_parameters output;
    struct {
        size_t dim;
        const char *domain;
    } mercer;
    struct {
        const char *x, *y, *y_kernel;
        size_t permutations;
        double alpha; /* NaN if no verdict is wanted */
        bool exact;
    } test;
    struct {
        const char *bounds;
        size_t count;
        bool maximize;
    } suggest;
    const char *given[KM_MOST_OPTIONS]; /* for each row */
};

km_status km_check_number(km_context *ctx, const km_option_row *row, const char *value);
/* A copy that borrows the options' text, less those that the method does not use, with a warning for each. */
km_options km_options_for(km_context *ctx, const km_options *options, const km_method *method);
/* By --method or -s; NULL if the target is to decide. */
const km_method *km_given_method(const km_options *options);
/* By --kernel or -t; NULL if the data is to decide. */
const char *km_given_kernel(const km_kernel_parameters *kernel);
/* Whether an option such as --cost is given, which a fit would use if its method were svc, and not if it were krr. */
bool km_asks_for_svm(const km_options *options);
/* What the method, the metric or an option that only classes have says that the target is. */
km_target_use km_wanted_target(const km_options *options);

/* Whether a fit needs held-out rows, even with no search. */
static inline bool km_holds_rows_out(const km_options *options)
{
    return options->search.folds != KM_UNSET || options->search.threshold || options->search.holdout > 0 ||
           options->fit.false_alarm > 0;
}

/* Whether the user has asked for --tune or --auto, and not only left a choice open. */
static inline bool km_asks_for_search(const km_options *options)
{
    return km_options_given(options, "tune") || km_options_given(options, "auto");
}

/* Whether --auto is to choose the kernel. */
static inline bool km_chooses_kernel(const km_options *options)
{
    return options->search.automatic && !km_given_kernel(&options->kernel) && !(options->kernel.gamma > 0);
}

static inline bool km_searches(const km_options *options)
{
    return options->search.tune || options->search.automatic || options->search.grid.count;
}

/* Whether each of several targets can have a fit of its own. They share a kernel that --auto learns. */
static inline bool km_may_separate_targets(const km_options *options)
{
    const km_method *method = km_given_method(options);
    return method && method->tune && !km_chooses_kernel(options);
}

#endif
