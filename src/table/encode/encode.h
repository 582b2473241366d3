/* Turns rows into points and targets, as a schema says. */
#ifndef KM_TABLE_ENCODE_ENCODE_H
#define KM_TABLE_ENCODE_ENCODE_H

#include "points/targets.h"
#include "table/schema/infer.h"

/* Cells that get one warning between them. */
typedef struct {
    size_t count;
    char first[KM_MESSAGE_SIZE];
} km_cell_tally;

/* The cells so far that the model has no feature for. */
typedef struct {
    size_t rows;          /* that were inspected */
    km_cell_tally filled; /* gaps in numbers that nothing marks */
    km_cell_tally unseen; /* unknown categories; the one described is in the column of fewest levels */
    size_t fewest_levels;
} km_surprises;

typedef struct {
    const km_schema *schema;
    uint32_t *sources; /* for each of the schema's columns, the data's; KM_NONE if it has none */
    struct {
        size_t count, first_source, last_source;
    } numeric;               /* among so many first columns, each feature is a number from that range of the file's */
    const char *date_format; /* NULL, or what takes the place of the schema's */
    bool refuse_missing;
    km_surprises surprises;
} km_encoder;

/* Matches a file's columns to the schema's: by name where both have names, else by position. */
km_status km_encoder_start(km_context *ctx, km_arena *arena, const km_schema *schema, const km_data *data,
                           const km_read_parameters *parameters, km_encoder *encoder);
/* Points `data` at its cells as the schema reads them. The calls below take that. */
km_status km_encoder_view(km_context *ctx, km_arena *arena, const km_encoder *encoder, const km_data **data);
/* Why a row cannot be encoded, or NULL. Call it once for each row: it counts what km_encoder_warn reports. */
const char *km_encoder_inspect(km_encoder *encoder, const km_data *data, size_t row, char message[KM_MESSAGE_SIZE]);
/* Of the row's cell in the schema's column c. */
km_novelty km_novelty_of(const km_encoder *encoder, const km_data *data, size_t row, size_t c);
/* Inspects the selected rows, and makes the first fault an error. */
km_status km_encoder_require(km_context *ctx, km_encoder *encoder, const km_data *data, km_selection selection);
void km_encoder_warn(km_context *ctx, const km_encoder *encoder);
/* The rows must have passed inspection. */
km_status km_encode(km_context *ctx, km_arena *arena, const km_encoder *encoder, const km_data *data,
                    km_selection selection, km_points *points);
/* The same, but wide dense columns that need no scaling are left where they lie. The points may then be a view, and
 * need the data and the selection. */
km_status km_encode_or_borrow(km_context *ctx, km_arena *arena, const km_encoder *encoder, const km_data *data,
                              km_selection selection, km_points *points);
/* For a precomputed kernel, sets each training point's serial: its column in the given matrix. */
km_status km_encode_serials(km_context *ctx, km_arena *arena, const km_data *data, km_selection selection,
                            km_points *points);

/* `columns` is 0 if the file has no target. */
km_status km_encode_targets(km_context *ctx, km_arena *arena, const km_encoder *encoder, const km_data *data,
                            km_selection selection, km_targets *targets);

#endif
