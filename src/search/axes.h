/* What a search's axes stand for: options of the method, or hyperparameters of the kernel. */
#ifndef KM_SEARCH_AXES_H
#define KM_SEARCH_AXES_H

#include "search/search.h"

/* Gives the search the axes of --grid; or those that --tune varies, with ranges that suit the data. */
km_status km_place_grid(km_search *search);
km_status km_choose_axes(km_search *search);
/* The regulariser of a method on this task. Its name is NULL if there is none, or if the user has fixed it. */
km_axis km_regulariser_axis(const km_problem *problem, const km_method *method, const km_task *task);

/* Counts through the grid, or a climb's first sweep, with the last axis fastest. False after the end. */
bool km_next_place(const km_search *search, int *place);

#endif
