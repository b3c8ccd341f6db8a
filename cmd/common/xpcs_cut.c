#include "common/xpcs_cut.h"

#include "base/list.h"

/* Along each axis, when neither is q or phi. */
enum { USUAL_GRID_BINS = 6 };

/* Read the name of a coordinate and the character `end`.  Returns what follows, or NULL. */
static const char *
take_name(const char *text, char end, enum xpcs_coordinate *coordinate)
{
	text += strspn(text, " ");
	for (*coordinate = 0; *coordinate < XPCS_COORDINATES; ++*coordinate) {
		const char *name = xpcs_coordinate_names[*coordinate];

		if (strncmp(text, name, strlen(name)) == 0 && text[strlen(name)] == end)
			return text + strlen(name) + 1;
	}
	return NULL;
}

int
cli_parse_axes(const char *text, void *target, struct error *err)
{
	struct xpcs_cut *cut = target;

	text = take_name(text, ',', &cut->axes[0]);
	if (text == NULL || take_name(text, '\0', &cut->axes[1]) == NULL)
		return error_set(err, "expected two of q, phi, qx, qy, qr and qz, such as qx,qy");
	return 0;
}

static int
parse_counts(const char *text, int64_t *first, int64_t *second, struct error *err)
{
	int64_t counts[2] = {0, *second};

	if (list_integers(text, 1, INT32_MAX, counts, 2) == 0)
		return error_set(err, "expected a whole number from 1, or two, such as 8x6");
	*first = counts[0];
	*second = counts[1];
	return 0;
}

int
cli_parse_bins(const char *text, void *target, struct error *err)
{
	struct xpcs_cut *cut = target;

	return parse_counts(text, &cut->q.bins, &cut->phi.bins, err);
}

int
cli_parse_static_bins(const char *text, void *target, struct error *err)
{
	struct xpcs_cut *cut = target;

	return parse_counts(text, &cut->q.fine_bins, &cut->phi.fine_bins, err);
}

static int
add_range(const char *text, struct xpcs_ranges *ranges, struct error *err)
{
	if (ranges->count == XPCS_RANGES_MAX)
		return error_set(err, "a coordinate has at most %d ranges", XPCS_RANGES_MAX);
	return cli_parse_range(text, ranges->ends[ranges->count++], err);
}

int
cli_parse_phi_range(const char *text, void *target, struct error *err)
{
	return add_range(text, &((struct xpcs_cut *)target)->ranges[XPCS_PHI], err);
}

int
cli_parse_named_range(const char *text, void *target, struct error *err)
{
	enum xpcs_coordinate of;

	if ((text = take_name(text, '=', &of)) == NULL)
		return error_set(err, "expected q, phi, qx, qy, qr or qz, then =MIN,MAX");
	return add_range(text, &((struct xpcs_cut *)target)->ranges[of], err);
}

int
cli_parse_degrees(const char *text, void *target, struct error *err)
{
	struct quantity angle;

	if (quantity_parse(text, QUANTITY_BARE | QUANTITY_ANGLE, &angle, err) < 0)
		return -1;
	*(double *)target = angle.value;
	return 0;
}

void
cli_settle_cut(struct xpcs_cut *cut, const double q_range[2], bool is_grazed)
{
	if (is_grazed && !cli_given("axes")) {
		cut->axes[0] = XPCS_QR;
		cut->axes[1] = XPCS_QZ;
	}
	const bool has_sectors = cut->axes[1] == XPCS_PHI;
	if (!has_sectors && (cli_given("phi-bins") || cli_given("static-phi-bins")))
		cli_misuse("phi is not an axis; give --bins NxM, or --axes q,phi");
	if (cli_given("q-range") && cut->ranges[XPCS_Q].count > 0)
		cli_misuse("give --q-range or --range q=, not both");
	if (cli_given("q-range"))
		cut->ranges[XPCS_Q] = (struct xpcs_ranges){1, {{q_range[0], q_range[1]}}};
	if (!has_sectors && !cli_given("bins"))
		cut->q.bins = USUAL_GRID_BINS;
	if (cut->phi.bins == 0)
		cut->phi.bins = has_sectors ? 1 : cut->q.bins;
	if (cut->phi.fine_bins == 0 && !has_sectors && cut->phi.bins == cut->q.bins)
		cut->phi.fine_bins = cut->q.fine_bins;
}
