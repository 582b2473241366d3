/* Whether the held-out rows show that a model has learned anything. */
#ifndef KM_AUTO_SKILL_H
#define KM_AUTO_SKILL_H

#include "search/search.h"

/* Judges the search's best, and sets choice->skilful. */
km_status km_judge_skill(km_search *search, km_choice *choice);

#endif
