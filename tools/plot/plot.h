/* The kinds of picture, and what they share of data and models. */
#ifndef PLOT_PLOT_H
#define PLOT_PLOT_H

#include "figure.h"

#define NO_GROUP SIZE_MAX

/* Each finds its files read, and for a model its report too; it adds to the report, or replaces it. */
km_status plot_boundary(figure *fig);
km_status plot_fit(figure *fig);
km_status plot_embedding(figure *fig);
km_status plot_confusion(figure *fig);
km_status plot_roc(figure *fig);
km_status plot_pr(figure *fig);
km_status plot_calibration(figure *fig);
km_status plot_residuals(figure *fig);
km_status plot_importance(figure *fig);
km_status plot_effect(figure *fig);
km_status plot_explain(figure *fig);
km_status plot_gram(figure *fig);
km_status plot_spectrum(figure *fig);
km_status plot_tuning(figure *fig);

/* groups.c: rows by their label. */
typedef struct {
    const char *title;
    size_t count;
    const char **names;
    size_t *of;   /* each row's group */
    bool ordered; /* they are ranges of a number */
} grouping;

/* The model's classes, and room for more; `of` is yet to be filled. */
grouping model_groups(figure *fig);
size_t find_group(const grouping *groups, const char *name);
/* Adds any of the column's labels that are not among the groups. */
void group_by_column(figure *fig, size_t column, grouping *groups);
/* By --target, or else a column named like a target. Without one, all rows are a group whose name is NULL. */
km_status group_by_label(figure *fig, grouping *groups);
/* For qsort. */
int compare_numbers(const void *a, const void *b);

/* scatter.c */
/* Up to `most` of `*count` rows, at random and in order; sets the count, and notes any loss. */
uint32_t *sample_rows(figure *fig, size_t *count, size_t most);
unsigned group_colour(const grouping *groups, size_t group);
/* A point for each row. `groups` and `ringed` may be NULL. */
km_status draw_rows(figure *fig, const double *x, const double *y, const grouping *groups, const bool *ringed);

/* model.c */
/* Whether the model's method is one of these words. */
bool method_is(const figure *fig, const char *methods);
/* The same for what it predicts: values, classes, inliers, components or clusters. */
bool predicts(const figure *fig, const char *kinds);
bool gives_classes(const figure *fig);
/* Refuses the model, and names the kind that would suit it. */
km_status refuse_model(figure *fig, const char *wanted);
/* Starts the predictor, names the model in the caption, and takes its first target for the subject. */
km_status start_predictor(figure *fig);
/* As "status = churned". */
const char *name_class(figure *fig, const char *class);
/* The same with one more option, which may be NULL, and predicts DATA. */
km_status predict_rows(figure *fig, const char *option);
/* One of the numbers last predicted, for each row. */
double *predicted_numbers(figure *fig, size_t column);
/* Which rows are support vectors; NULL if that is not known. */
km_status find_support(figure *fig, const bool **support);
km_status report_number(figure *fig, const char *key, double value);
/* A report takes no arrays from a tool, so this is an object whose keys are "0", "1" and so on. */
km_status report_series(figure *fig, const char *key, const double *values, size_t count);
/* Makes the score the report that --json prints, in place of the model's. */
void swap_reports(figure *fig);

/* target.c */
typedef struct {
    size_t number; /* among the model's */
    const char *name;
    double *values; /* NaN where DATA has none */
} target_column;

/* Short enough for a title; NULL for a model of inliers. */
const char *target_title(figure *fig, size_t number);
/* By --target, or else the first, which becomes the picture's subject. */
km_status choose_target(figure *fig, size_t *number);
/* The same, with its values. The rows must have been predicted. */
km_status find_target(figure *fig, target_column *chosen);

/* outcomes.c: what a model of classes makes of DATA's rows, beside their labels. */
typedef struct {
    grouping classes; /* a row without one of the model's labels has NO_GROUP */
    size_t *sizes;    /* the rows of each class */
    size_t scored;    /* and of them all */
    size_t positive;  /* NO_GROUP if there are over two classes, and none is chosen */
    bool probable;    /* the scores are probabilities */
} outcomes;

typedef struct {
    double score;
    bool hit; /* the row is of the class that the score is for */
} trial;

/* Predicts DATA, and replaces the model's report with one that names the positive class. */
km_status predict_outcomes(figure *fig, bool needs_probabilities, outcomes *found);
/* The scored rows, from the highest score for a class to the lowest. NO_GROUP stands for each row's likeliest. */
trial *rank_trials(figure *fig, const outcomes *found, size_t label);
/* The positive class, or else all of them, for a title. */
const char *name_outcome(figure *fig, const outcomes *found);
/* Sets both axes to run from 0 to 1. */
void set_unit_axes(figure *fig, const char *across, const char *up);

/* features.c: the model's inputs, as DATA has them. */
typedef struct {
    const char *name;
    size_t place; /* its column, or its index in sparse data */
    km_use use;
    size_t filled; /* the rows that have it */
    km_dating dating;
} feature;

typedef struct {
    size_t count;
    feature *all;
    bool has_objects;
} feature_list;

feature_list list_features(figure *fig);
/* Its name, or for want of one "column 3". */
const char *column_title(figure *fig, size_t column);
double feature_value(const km_data *data, const feature *input, size_t row);
double *feature_values(figure *fig, const feature *input);
/* The numeric one that --x or --y names; NULL if the option is not given. */
km_status find_feature(figure *fig, const feature_list *features, const char *option, const feature **found);

/* slice.c: made-up rows, in which one or two features vary and the rest are typical. */
typedef struct {
    feature_list features;
    const feature *x, *y; /* the second may be NULL */
    double *held;         /* NaN for a word */
    const char **words;
} slice;

slice make_slice(figure *fig, feature_list features, const feature *x, const feature *y);
/* Predicts a row for each x. */
km_status predict_slice(figure *fig, const slice *plane, const double *xs, size_t count, double y);
/* The middles of `count` equal parts. */
double *spread_over(figure *fig, span range, size_t count);

/* curve.c: the predictions along a slice, through DATA's rows. */
km_status draw_fitted_curve(figure *fig, const slice *line, const target_column *truth, const bool *support);

/* domain.c: how far a curve runs, and how often it repeats. */
/* By --domain, or else the data's span, with room for a forecast if the model suits one. */
km_status choose_domain(figure *fig, km_dating dating, span data, span *domain);
/* The kernel's shortest, in the feature's own units; infinite if it has none. */
double shortest_period(figure *fig, const double *x);

/* regions.c */
typedef struct {
    size_t width, height;
    double *xs, *ys;
    size_t *classes;   /* by rows, from the bottom */
    double *decisions; /* NULL unless there is one for each point */
} raster;

void draw_regions(figure *fig, const raster *map, const grouping *groups);
/* Draws where the decision is -level or level, if it is anywhere. */
void draw_level(figure *fig, const raster *map, double level, pen with, const char *name);

/* dates.c */
/* The part of a range that such a column can hold. */
span within_calendar(km_dating dating, span range);
/* As a cell that a model reads, and for people. */
void spell_date(km_dating dating, double year, char text[KM_NUMBER_SIZE]);
const char *short_date(figure *fig, km_dating dating, double year);
/* Reads YYYY-MM or YYYY-MM-DD, or a time's hour, and returns what follows; NULL if the text starts otherwise. */
const char *read_date(km_dating dating, const char *text, double *year);
/* Follows set_axis, and does nothing for plain numbers. */
void name_date_ticks(figure *fig, char axis, km_dating dating, span range);
void set_feature_axis(figure *fig, char axis, const feature *input, span range);

#endif
