/* Calls the library as the tools do, without the cost of starting them. Options are words such as "target=2 header". */
#ifndef TESTS_LIBRARY_H
#define TESTS_LIBRARY_H

#include "support/shell.h"

/* The names and then each row on a line, with a bar after each cell; or the error. */
const char *cells_of(const char *path, const char *options);
/* Fits the file "model". Gives each note, warning and error on a line, and then any report as JSON. */
const char *talk_of_fit(const char *path, const char *options);
/* What kpredict would print from "model"; or the error. */
const char *predictions_of(const char *path, const char *options);
/* The notes and warnings of the last of these calls. */
const char *last_talk(void);

#endif
