/* Running gnuplot.  Families use image/chart/chart.h instead. */
#ifndef SLUICE_IMAGE_CHART_GNUPLOT_H
#define SLUICE_IMAGE_CHART_GNUPLOT_H

#include "base/buffer.h"
#include "base/output.h"

/*
 * Append any bytes as a single-quoted string, in which gnuplot expands nothing.
 * Control characters become blanks, apostrophes curly, and bytes not in UTF-8 question marks.
 * A tick label is also a format, so `is_format` doubles each percent sign.
 */
void gnuplot_quote(struct buffer *script, const char *text, bool is_format);

/* Run a script that holds its own data, and send what it draws to `out`. */
MUST_CHECK int gnuplot_run(const struct buffer *script, struct output *out, struct error *err);

/* The number of letters in so many bytes of UTF-8. */
size_t gnuplot_letters(const char *text, size_t size);

#endif
