/* Knowing the tables of qnorm, xpcs-mean and xpcs-fit by their columns. */
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "xpcs/plot/columns.h"

#define TAU_AXES                                                                                   \
	{"tau", "delay τ (s)", AXIS_LOG},                                                          \
	{                                                                                          \
		"lag", "lag (frames)", AXIS_LOG                                                    \
	}
#define IQ_AXES                                                                                    \
	{"q", Q_LABEL, AXIS_LOG}, {"sbin", "static bin", AXIS_LOG},                                \
	{                                                                                          \
		"intensity", INTENSITY_LABEL, AXIS_LOG                                             \
	}

typedef int table_painter(const struct columns *columns, struct error *err);
static table_painter draw_mean_table, draw_matrix_table, draw_fit_table;

/* The first whose columns are all there is taken.  The first of all also has the kind "ages". */
static const struct known_table {
	const char *kind, *columns;
	table_painter *draw; /* NULL for curves */
	struct curve_picture curves;
} KNOWN[] = {
	{"g2", "segment frame qbin lag tau g2",
         .curves = {NULL, TAU_AXES, {"g2", "g2", AXIS_LINEAR}, "frame", "from frame", true}},
	{"iq", "segment frame sbin q intensity",
         .curves = {"I(q) by time segment", IQ_AXES, "frame", "from frame", false}},
	{"iq", "sbin q intensity", .curves = {"I(q)", IQ_AXES, NULL, NULL, false}},
	{"intensity", "frame time intensity",
         .curves = {"Intensity",
                    {"time", "time (s)", AXIS_LINEAR},
                    {"frame", "frame", AXIS_INTEGER},
                    {"intensity", INTENSITY_LABEL, AXIS_LINEAR},
                    NULL,
                    NULL,
                    false}},
	{"contrast", "qbin q contrast pooled_contrast",
         .curves = {"Speckle contrast",
                    {"q", Q_LABEL, AXIS_LINEAR},
                    {"qbin", "bin", AXIS_INTEGER},
                    {"contrast", "contrast", AXIS_LINEAR},
                    NULL,
                    NULL,
                    false}},
	{"four-time", "qbin lag tau chi4",
         .curves = {"Four-time variance",
                    TAU_AXES,
                    {"chi4", "χ₄", AXIS_LINEAR},
                    "qbin",
                    "bin",
                    false}},
	{"tau", "frame age qbin tau_c tau_c_err lag_c lag_c_err",
         .curves = {"Decay time by age",
                    {"age", "age (s)", AXIS_LINEAR},
                    {"frame", "age (frames)", AXIS_INTEGER},
                    {"tau_c", "decay time (s)", AXIS_LOG},
                    "qbin",
                    "bin",
                    false,
                    {"lag_c", "decay time (frames)", AXIS_LOG},
                    true}},
	{"tau", "qbin q tau_c tau_c_err lag_c lag_c_err", .draw = draw_fit_table},
	{"two-time", "qbin t1 t2 c2", .draw = draw_matrix_table},
	{"mean", "row col mean", .draw = draw_mean_table},
};

size_t
xpcs_column_levels(const struct columns *columns, const double *values, double *levels, size_t most)
{
	size_t count = 0;

	levels[0] = NAN;
	for (size_t row = 0; values != NULL && row < columns->loaded.count && count < most; row++) {
		size_t place = count;

		while (place > 0 && levels[place - 1] > values[row])
			place--;
		if (!isfinite(values[row]) || (place > 0 && levels[place - 1] == values[row]))
			continue;
		memmove(levels + place + 1, levels + place, (count++ - place) * sizeof *levels);
		levels[place] = values[row];
	}
	return values == NULL ? 1 : count;
}

static bool
is_estimate(const struct table_text *statuses, size_t row)
{
	const char *name = xpcs_fit_status_names[FIT_UNRESOLVED];

	return statuses != NULL && statuses[row].size == strlen(name) &&
	       memcmp(statuses[row].bytes, name, strlen(name)) == 0;
}

static int
draw_fit_table(const struct columns *columns, struct error *err)
{
	const double *q = table_loaded_numbers(&columns->loaded,
	                                       plot_has_columns(columns->request, "q_eff") ? "q_eff"
	                                                                                   : "q"),
		     *qbins = table_loaded_numbers(&columns->loaded, "qbin");
	struct g2_fit *fits = memory_zeros(columns->loaded.count, sizeof *fits, err);
	double first;

	if (fits == NULL)
		return -1;
	const bool timed =
		xpcs_column_levels(columns, table_loaded_numbers(&columns->loaded, "tau_c"), &first,
	                           1) > 0;
	const double *times = table_loaded_numbers(&columns->loaded, timed ? "tau_c" : "lag_c");
	const double *errors =
		table_loaded_numbers(&columns->loaded, timed ? "tau_c_err" : "lag_c_err");
	const struct table_text *statuses = table_loaded_texts(&columns->loaded, "status");
	/* Neither an estimate nor a time that was fixed, whose error is 0, may enter D. */
	for (size_t row = 0; row < columns->loaded.count; row++)
		fits[row] = (struct g2_fit){
			.qbin = fabs(qbins[row]) <= XPCS_BINS_MAX ? (int64_t)qbins[row] : 0,
			.q = q[row],
			.status =
				times[row] > 0 && !is_estimate(statuses, row) ? FIT_OK : FIT_NOISE,
			.values[FIT_TAU] = times[row],
			.errors[FIT_TAU] = errors[row] > 0 ? errors[row] : NAN,
			.seconds = timed ? 1 : NAN};

	const struct canvas canvas = {columns->request,
	                              chart_open(&columns->request->page, 1, 1, err)};
	const int status = canvas.chart == NULL ? -1
	                                        : xpcs_draw_decay_times(canvas, fits,
	                                                                columns->loaded.count, err);
	free(fits);
	return chart_close(canvas.chart, status, err);
}

/* Cells that a table lists by their two indices. */
struct cells {
	const double *rows, *cols, *values;
	const double *qbins; /* unless NULL, only the rows of `qbin` count */
	double qbin;
	size_t height, width;
};

static bool
counts(const struct cells *cells, size_t row)
{
	return cells->qbins == NULL || cells->qbins[row] == cells->qbin;
}

/* An image for the caller to free, NaN where nothing is listed; or NULL. */
static float *
gather_cells(const struct columns *columns, struct cells *cells, struct error *err)
{
	double last_row = 0, last_col = 0;

	for (size_t i = 0; i < columns->loaded.count; i++) {
		last_row = fmax(last_row, cells->rows[i]);
		last_col = fmax(last_col, cells->cols[i]);
		if (!(cells->rows[i] >= 0 && cells->cols[i] >= 0) ||
		    (last_row + 1) * (last_col + 1) > XPCS_PIXELS_MAX) {
			error_fill(err, ERROR_DATA,
			           "an index is missing, negative or beyond %d cells",
			           XPCS_PIXELS_MAX);
			table_add_location(columns->loaded.rows, i, err);
			return NULL;
		}
	}
	cells->height = (size_t)last_row + 1;
	cells->width = (size_t)last_col + 1;

	float *image = memory_zeros(cells->height * cells->width, sizeof *image, err);
	for (size_t i = 0; image != NULL && i < cells->height * cells->width; i++)
		image[i] = NAN;
	for (size_t i = 0; image != NULL && i < columns->loaded.count; i++)
		if (counts(cells, i))
			image[(size_t)cells->rows[i] * cells->width + (size_t)cells->cols[i]] =
				(float)cells->values[i];
	return image;
}

static int
draw_mean_table(const struct columns *columns, struct error *err)
{
	struct cells cells = {table_loaded_numbers(&columns->loaded, "row"),
	                      table_loaded_numbers(&columns->loaded, "col"),
	                      .values = table_loaded_numbers(&columns->loaded, "mean")};
	float *image = gather_cells(columns, &cells, err);
	const int status = image == NULL ? -1
	                                 : xpcs_draw_mean((struct canvas){columns->request, NULL},
	                                                  image, cells.height, cells.width, err);

	free(image);
	return status;
}

static int
draw_matrix_table(const struct columns *columns, struct error *err)
{
	const struct plot_request *request = columns->request;
	struct cells cells = {table_loaded_numbers(&columns->loaded, "t1"),
	                      table_loaded_numbers(&columns->loaded, "t2"),
	                      table_loaded_numbers(&columns->loaded, "c2"),
	                      table_loaded_numbers(&columns->loaded, "qbin"), .qbin = NAN};

	for (size_t i = 0; cells.qbins != NULL && isnan(cells.qbin) && i < columns->loaded.count;
	     i++)
		if (fabs(cells.qbins[i]) <= XPCS_BINS_MAX &&
		    xpcs_selects_bin(request, (int64_t)cells.qbins[i]))
			cells.qbin = cells.qbins[i];
	if (isnan(cells.qbin))
		return error_misuse(err, "%s: has none of the chosen bins", request->names[0]);

	float *image = gather_cells(columns, &cells, err);
	if (image == NULL)
		return -1;
	const struct xpcs_matrix_view view = {cells.width, 1, cells.width, image};
	char label[LABEL_BYTES];
	int status;
	if (cells.height != cells.width) {
		status = error_set(err, "%s: t1 and t2 do not span a square", request->names[0]);
	} else {
		xpcs_matrix_mirror(&view);
		xpcs_label_bin(label, (int64_t)cells.qbin, (struct xpcs_bin){NAN, NAN}, NULL);
		status = xpcs_draw_matrix((struct canvas){request, NULL}, &view, label, NAN, err);
	}
	free(image);
	return status;
}

static int
draw_known(struct columns *columns, const struct known_table *known, struct error *err)
{
	char names[LABEL_BYTES];

	snprintf(names, sizeof names, "%s *", known->columns);
	if (table_loaded_open(&columns->loaded, columns->request->files, names,
	                      known->draw == draw_fit_table &&
	                                      plot_has_columns(columns->request, "status")
	                              ? "status"
	                              : "",
	                      err) < 0)
		return -1;
	if (known->draw != draw_mean_table && known->draw != draw_matrix_table &&
	    xpcs_refuse_bare(columns->request, err) < 0)
		return -1;
	return known->draw != NULL ? known->draw(columns, err)
	                           : xpcs_draw_curve_table(columns, &known->curves, err);
}

enum plot_answer
xpcs_draw_table(const struct plot_request *request, struct error *err)
{
	const struct known_table *known = KNOWN;

	while (known < KNOWN + COUNT_OF(KNOWN) && !plot_has_columns(request, known->columns))
		known++;
	if (known == KNOWN + COUNT_OF(KNOWN)) {
		if (!plot_has_columns(request, "qbin g2"))
			return PLOT_NOT_MINE;
		return plot_choose_kind(request, (const char *const[]){"g2", NULL}, err) < 0
		               ? -1
		               : xpcs_draw_g2(request, err);
	}
	const int kind = plot_choose_kind(
		request, (const char *const[]){known->kind, known == KNOWN ? "ages" : NULL, NULL},
		err);
	if (kind < 0 || xpcs_need_one_file(request, err) < 0)
		return PLOT_FAILED;
	if (kind > 0)
		return xpcs_draw_ages(request, err);

	struct columns columns = {request};
	const int status = draw_known(&columns, known, err);
	table_loaded_close(&columns.loaded);
	return status;
}
