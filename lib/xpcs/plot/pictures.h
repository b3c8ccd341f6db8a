/* What the files of XPCS pictures share. */
#ifndef SLUICE_XPCS_PLOT_PICTURES_H
#define SLUICE_XPCS_PLOT_PICTURES_H

#include "image/chart/plot.h"
#include "xpcs/fit/diffusion.h"
#include "xpcs/result/read.h"

#define Q_LABEL "q (1/Å)"
#define INTENSITY_LABEL "counts per pixel and frame"

/* Whole pages, by the kind of input. */
MUST_CHECK int xpcs_draw_result(const struct plot_request *request, struct error *err);
MUST_CHECK int xpcs_draw_qmap_file(const struct plot_request *request, struct error *err);
MUST_CHECK int xpcs_draw_mean_file(const struct plot_request *request, struct error *err);
MUST_CHECK enum plot_answer xpcs_draw_table(const struct plot_request *request, struct error *err);

/* A panel of g2 for each bin, from all the files, which may be tables or results. */
MUST_CHECK int xpcs_draw_g2(const struct plot_request *request, struct error *err);

/* A map for each bin, from a table with segments. */
MUST_CHECK int xpcs_draw_ages(const struct plot_request *request, struct error *err);

/* Where a panel goes.  Without a chart it is a page of its own, and may be --bare. */
struct canvas {
	const struct plot_request *request;
	struct chart *chart;
};

MUST_CHECK int xpcs_place_map(struct canvas canvas, const struct chart_panel *panel,
                              struct chart_map map, struct error *err);

/* Detector images have row 0 at the top.  NaN is masked. */
MUST_CHECK int xpcs_draw_mean(struct canvas canvas, const float *values, size_t rows, size_t cols,
                              struct error *err);
MUST_CHECK int xpcs_draw_qmap(struct canvas canvas, const struct xpcs_qmap *qmap, bool dynamic,
                              struct error *err);
MUST_CHECK int xpcs_draw_result_mean(struct canvas canvas, const struct xpcs_result *result,
                                     const struct xpcs_qmap *qmap, struct error *err);

/* The stored matrices that --select allows: a page of up to six, or the first as a panel. */
MUST_CHECK int xpcs_draw_two_time(struct canvas canvas, const struct xpcs_result *result,
                                  struct error *err);

/* `label` names the bin.  `frame_s` may be NaN. */
MUST_CHECK int xpcs_draw_matrix(struct canvas canvas, const struct xpcs_matrix_view *view,
                                const char *label, double frame_s, struct error *err);

/* These add a panel to canvas.chart. */
MUST_CHECK int xpcs_draw_intensity(struct canvas canvas, const struct xpcs_result *result,
                                   struct error *err);
MUST_CHECK int xpcs_draw_iq(struct canvas canvas, const struct xpcs_result *result,
                            struct error *err);
MUST_CHECK int xpcs_draw_g2_overlay(struct canvas canvas, const struct g2_run *run,
                                    const struct g2_fit *fits, bool brief, struct error *err);
MUST_CHECK int xpcs_draw_decay_times(struct canvas canvas, const struct g2_fit *fits, size_t count,
                                     struct error *err);

enum { LABEL_BYTES = 160 };

/* Such as "bin 3, q = 0.00123/Å"; with phi if it is not 0, or by any other `axes`, which may be
 * NULL. */
void xpcs_label_bin(char label[LABEL_BYTES], int64_t qbin, struct xpcs_bin bin,
                    const enum xpcs_coordinate axes[2]);

/* The same for the bin of a point. */
void xpcs_label_point(char label[LABEL_BYTES], const struct g2_run *run,
                      const struct g2_point *point);

/* Such as "D = (4.01 ± 0.02) × 10⁻¹⁴ m²/s", or the power of q if that is not -2; or "". */
void xpcs_label_diffusion(char label[LABEL_BYTES], const struct diffusion *diffusion);

/* Whether --select allows the bin. */
bool xpcs_selects_bin(const struct plot_request *request, int64_t qbin);

/* Whether item `index` of `count` is among `most` that are evenly spread, both ends included. */
bool xpcs_is_spread(size_t index, size_t count, size_t most);

/* How many of the `selected` bins get a panel: at most `most`, and without --select what is
 * legible. */
size_t xpcs_panels_shown(const struct plot_request *request, size_t selected, size_t most);

/* Open a page with a grid of `count` panels, which says so if that is fewer than were `selected`.
 */
MUST_CHECK struct chart *xpcs_open_grid(const struct plot_request *request, size_t count,
                                        size_t selected, struct error *err);

/* A colour that runs with `index`, and is never too pale for a line. */
struct colour xpcs_ordered_colour(size_t index, size_t count);

/* Each is misuse or 0. */
MUST_CHECK int xpcs_need_one_file(const struct plot_request *request, struct error *err);
MUST_CHECK int xpcs_refuse_bare(const struct plot_request *request, struct error *err);

#endif
