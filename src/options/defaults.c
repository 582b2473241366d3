#include "options/defaults.h"

#include "kernel/expression.h"

#include <string.h>

static bool is_number(const km_node *node)
{
    return node->kind == KM_NODE_NUMBER;
}

/* It may be a slip of the pen, which a search would take for a free name. */
static bool is_unknown_name(const km_node *node)
{
    return node->kind == KM_NODE_WORD && !node->declared && strcmp(node->text, "features") != 0;
}

/* Whether an option gives a number for the fit, or is one of libsvm's flags. */
static bool gives_number(const km_options *options)
{
    for (size_t i = 0; i < km_option_count; i++) {
        const km_option_row *row = km_option_row_at(i);
        if (options->given[i] && (row->searchable || !strcmp(row->option.section, KM_LIBSVM_SECTION)))
            return true;
    }
    return false;
}

/* An approximation is of a plain kernel, and so is a model in libsvm's format. A kernel cannot be learned anew for each
 * row that is left out. */
static bool may_learn_kernel(const km_options *options)
{
    return !options->method && !km_given_kernel(&options->kernel) && !km_approximates(&options->fit) &&
           options->output.model_format != KM_LIBSVM_MODEL && options->search.folds != KM_LEAVE_ONE_OUT;
}

km_status km_complete_options(km_context *ctx, const km_options *given, bool libsvm_format, size_t rows,
                              km_options *completed)
{
    enum { FEWEST_ROWS = 10 }; /* two for each fold; fewer cannot tell one candidate from another */
    const double nu_for_outliers = 0.05;
    const char *implied = given->read.errors ? "gp" : given->fit.false_alarm > 0 ? "one-class" : NULL;
    const km_method *method = implied && !km_given_method(given) ? km_method_named(implied) : given->method;
    km_search_parameters *search = &completed->search;
    bool has_number = gives_number(given);
    *completed = *given;
    completed->method = method;
    if (search->untuned || km_searches(given))
        return KM_OK;
    if (given->kernel.source) {
        KM_SCRATCH(scratch);
        km_expression kernel;
        KM_TRY(km_expression_parse(ctx, &scratch, given->kernel.source, &kernel));
        if (km_node_any(kernel.root, is_unknown_name))
            return KM_OK;
        has_number |= km_node_any(kernel.root, is_number);
    }
    if (method && method->tune) { /* its likelihood needs no folds, and libsvm has no such method */
        search->tune = !km_options_given(given, method->ridge_option);
        search->keeps_kernel = has_number || libsvm_format;
        return KM_OK;
    }
    if (libsvm_format)
        return KM_OK;
    if (method && method->target == KM_TARGET_NONE) { /* there is nothing to score candidates on */
        if (!km_options_given(given, "nu") && given->svm_type == KM_UNSET)
            completed->fit.nu = nu_for_outliers;
        return KM_OK;
    }
    if (has_number || rows < FEWEST_ROWS)
        return KM_OK;
    search->automatic = may_learn_kernel(given);
    search->tune = !search->automatic;
    return KM_OK;
}
