/* What a search has chosen, and why. */
#ifndef KM_REPORT_CHOICE_H
#define KM_REPORT_CHOICE_H

#include "io/report.h"
#include "search/search.h"

/* Adds the parameters that were tuned and the held-out score, and gives the model its record of the search. */
km_status km_report_choice(const km_search *search, const km_choice *choice, km_report *report, km_model *model);
/* columns.c. If the kernel was learned, adds "auto": what it attends to, and which columns move the predictions. */
km_status km_report_columns(const km_problem *problem, const km_choice *choice, const km_model *model,
                            km_report *report);

#endif
