/* Labels, choices and colours. */
#include <inttypes.h>
#include <stdio.h>

#include "base/bounds.h"
#include "xpcs/map/frame_list.h"
#include "xpcs/plot/pictures.h"

static void
append_coordinate(char label[LABEL_BYTES], enum xpcs_coordinate along, double value)
{
	const size_t used = strlen(label);

	if (along == XPCS_PHI && fabs(value) >= 0.5)
		snprintf(label + used, LABEL_BYTES - used, ", φ = %.0f°", value);
	else if (along != XPCS_PHI && along != XPCS_COORDINATES && !isnan(value))
		snprintf(label + used, LABEL_BYTES - used, ", %s = %.3g/Å",
		         xpcs_coordinate_names[along], value);
}

void
xpcs_label_bin(char label[LABEL_BYTES], int64_t qbin, struct xpcs_bin bin,
               const enum xpcs_coordinate axes[2])
{
	const bool other = axes != NULL && (axes[0] > XPCS_PHI || axes[1] > XPCS_PHI) &&
	                   axes[0] != XPCS_COORDINATES && axes[1] != XPCS_COORDINATES;

	snprintf(label, LABEL_BYTES, "bin %" PRId64, qbin);
	append_coordinate(label, other ? axes[0] : XPCS_Q, other ? bin.along[0] : bin.q);
	if (other || !isnan(bin.q))
		append_coordinate(label, other ? axes[1] : XPCS_PHI,
		                  other ? bin.along[1] : bin.phi);
}

void
xpcs_label_diffusion(char label[LABEL_BYTES], const struct diffusion *diffusion)
{
	static const char *const raised[] = {"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};
	const struct estimate d = diffusion->coefficient;

	label[0] = '\0';
	if (diffusion->bins < 3 || !(d.value > 1e-99 && d.value < 1 && d.error > 0))
		return;
	if (!xpcs_diffusion_is_plausible(diffusion)) {
		snprintf(label, LABEL_BYTES, "not diffusive: τ ∝ q^(%.2f ± %.2f)",
		         diffusion->power.value, diffusion->power.error);
		return;
	}
	const int power = (int)-floor(log10(d.value));
	const double scale = pow(10, power);
	const int decimals = (int)fmin(fmax(1 - floor(log10(d.error * scale)), 1), 4);
	snprintf(label, LABEL_BYTES, "D = (%.*f ± %.*f) × 10⁻%s%s m²/s", decimals, d.value * scale,
	         decimals, d.error * scale, power < 10 ? "" : raised[power / 10],
	         raised[power % 10]);
}

bool
xpcs_selects_bin(const struct plot_request *request, int64_t qbin)
{
	struct buffer spans = {0};
	const bool selected = request->select == NULL ||
	                      (qbin > 0 && xpcs_spans_parse(&spans, request->select) &&
	                       xpcs_spans_touch(&spans, (uint64_t)qbin, (uint64_t)qbin + 1));

	buffer_free(&spans);
	return selected;
}

bool
xpcs_is_spread(size_t index, size_t count, size_t most)
{
	for (size_t i = 0; count > most && i < most; i++)
		if (index == (most == 1 ? 0 : (i * (count - 1) + (most - 1) / 2) / (most - 1)))
			return true;
	return count <= most;
}

size_t
xpcs_panels_shown(const struct plot_request *request, size_t selected, size_t most)
{
	const size_t count = size_min(selected, most);

	return request->select != NULL ? count
	                               : size_min(count, chart_legible_panels(&request->page));
}

struct chart *
xpcs_open_grid(const struct plot_request *request, size_t count, size_t selected, struct error *err)
{
	const bool small = chart_legible_panels(&request->page) < 6;
	const size_t columns = count <= (small ? 2 : 3) ? count
	                       : count <= 4             ? 2
	                       : count <= 9             ? 3
	                       : count <= 20            ? 4
	                                                : 6;
	const size_t rows = (count + columns - 1) / columns;
	struct chart_page sized = request->page;
	char caption[LABEL_BYTES];

	snprintf(caption, sizeof caption, "%zu of %zu bins; choose others with --select", count,
	         selected);
	sized.caption = selected > count ? caption : NULL;
	if (sized.width == 0 && count > 6) {
		sized.width = 450 * columns;
		sized.height = 340 * rows + 60;
	}
	return chart_open(&sized, rows, columns, err);
}

struct colour
xpcs_ordered_colour(size_t index, size_t count)
{
	return palette_colour(PALETTE_EMBER,
	                      count < 2 ? 0.3 : 0.15 + 0.62 * (double)index / (double)(count - 1));
}

int
xpcs_need_one_file(const struct plot_request *request, struct error *err)
{
	if (request->files.count == 1)
		return 0;
	return error_misuse(err, "this picture shows one file; only --kind g2 compares several");
}

int
xpcs_refuse_bare(const struct plot_request *request, struct error *err)
{
	return request->bare ? error_misuse(err, "--bare is for a single map, and this is a chart")
	                     : 0;
}
