/* Tells text that may say something of a target from identifiers, dates and the like. */
#ifndef KM_TABLE_SCHEMA_FREE_TEXT_H
#define KM_TABLE_SCHEMA_FREE_TEXT_H

#include "columns/levels.h"

/* Whether most of these values are prose or sequences of letters. Marks the arena if memory runs out. */
bool km_is_free_text(km_arena *scratch, const km_levels *values);

#endif
