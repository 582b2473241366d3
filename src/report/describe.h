/* The parts of reports, and the names of columns, that several calls share. */
#ifndef KM_REPORT_DESCRIBE_H
#define KM_REPORT_DESCRIBE_H

#include "io/report.h"
#include "model/model.h"
#include "report/fields.h"
#include "validate/score.h"

/* What was read, and what is fitted to it. */
void km_describe_task(km_report *report, const char *method, const char *kernel, const km_schema *schema);
void km_describe_score(km_report *report, const km_score *score, const km_schema *schema);
/* Of the classes or labels that no row is given, unless they are too rare to expect. */
/* Sound probabilities may rightly never make a rarer class the likeliest, so that is a note, unless the metric needs
 * it. */
void km_tell_of_missed_classes(km_context *ctx, const km_schema *schema, const km_score *score, km_criterion metric,
                               bool sound_probabilities);

/* Where training had no classes, they are the outliers and the inliers. */
static inline const char *km_label(const km_levels *classes, size_t c)
{
    return classes->count ? classes->names[c] : c ? "1" : "-1";
}

/* Of a class or a label, as a score counts them. */
static inline const char *km_tally_name(const km_schema *schema, size_t c)
{
    return schema->multilabel ? km_target_name(schema, c) : km_label(&schema->classes, c);
}

#endif
