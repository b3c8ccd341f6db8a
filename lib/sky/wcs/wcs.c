#include "sky/wcs/wcs.h"

#include <dis.h>
#include <erfa.h>
#include <pthread.h>
#include <sph.h>
#include <stdlib.h>
#include <wcs.h>
#include <wcsfix.h>
#include <wcshdr.h>
#include <wcsmath.h>

#include "base/memory.h"
#include "sky/fits/cards.h"
#include "sky/numbers.h"
#include "sky/wcs/correction.h"

enum { CHUNK = 64, TABLE_ROUNDS = 3 /* each gains a factor of ten or more */ };

struct sky_wcs {
	struct wcsprm *all;
	int count;
	struct sky_frame frame;
	struct sky_correction correction;
};

/* Where wcslib leaves its intermediate results. */
struct workspace {
	double plane[CHUNK][2], world[CHUNK][2], phi[CHUNK], theta[CHUNK];
	int invalid[CHUNK];
};

static pthread_mutex_t parser_lock = PTHREAD_MUTEX_INITIALIZER;

static int
find_frame(struct sky_wcs *wcs, struct error *err)
{
	static const struct {
		const char *axis, *radesys;
		enum sky_system system;
	} known[] = {{"RA", "ICRS", SKY_ICRS},         {"RA", "FK5", SKY_FK5},
	             {"RA", "FK4", SKY_FK4},           {"RA", "FK4-NO-E", SKY_FK4_NO_E},
	             {"GLON", NULL, SKY_GALACTIC},     {"ELON", NULL, SKY_ECLIPTIC},
	             {"SLON", NULL, SKY_SUPERGALACTIC}};
	const struct wcsprm *prm = wcs->all;
	const double equinox = undefined(prm->equinox) ? 2000 : prm->equinox;

	for (size_t i = 0; i < COUNT_OF(known); i++) {
		if (strcmp(prm->lngtyp, known[i].axis) != 0 ||
		    (known[i].radesys != NULL && strcmp(prm->radesys, known[i].radesys) != 0))
			continue;
		if (sky_system_has_equinox(known[i].system) &&
		    !(equinox >= 1000 && equinox <= 3000))
			return error_set(err, "its EQUINOX of %g is not a year", equinox);
		wcs->frame = sky_frame_of(known[i].system, equinox);
		return 0;
	}
	return error_set(err,
	                 "its coordinates (%s, RADESYS '%s') are not ICRS, FK5, FK4, "
	                 "galactic, supergalactic or ecliptic",
	                 prm->lngtyp, prm->radesys);
}

/* wcslib would read on into the next cards, lose them, and overflow its buffer. */
static void
close_quote(char *card)
{
	size_t at = CARD_KEY_BYTES + 1;

	while (at < CARD_BYTES && card[at] == ' ')
		at++;
	if (at == CARD_BYTES || card[at] != '\'')
		return;
	for (at++; at < CARD_BYTES; at++)
		if (card[at] == '\'' && (++at == CARD_BYTES || card[at] != '\''))
			return;
	card[CARD_BYTES - 1] = card[CARD_BYTES - 1] == '\'' ? ' ' : '\'';
}

int
sky_wcs_parse(struct buffer *cards, struct wcsprm **all, int *count, struct error *err)
{
	int rejected;

	buffer_string(cards);
	if (buffer_check(cards, err) < 0)
		return -1;
	for (size_t i = 0; i < cards_count(cards); i++)
		close_quote(cards->data + i * CARD_BYTES);
	pthread_mutex_lock(&parser_lock);
	const int status =
		wcspih(cards->data, (int)cards_count(cards), WCSHDR_all, 0, &rejected, count, all);
	pthread_mutex_unlock(&parser_lock);
	return status != 0 || *count == 0 ? error_set(err, "wcslib cannot parse its WCS") : 0;
}

static int
set_up(struct sky_wcs *wcs, struct error *err)
{
	int fixes[NWCSFIX];

	pthread_mutex_lock(&parser_lock);
	wcsfix(7, NULL, wcs->all, fixes);
	const int status = wcsset(wcs->all);
	pthread_mutex_unlock(&parser_lock);
	if (status != 0)
		return error_set(err, "its WCS is not valid (%s)", wcs_errmsg[status]);
	if (wcs->all->naxis != 2 || wcs->all->lng < 0 || wcs->all->lat < 0)
		return error_set(err, "has no celestial WCS on its first two axes");
	return find_frame(wcs, err);
}

/*
 * wcslib takes a pixel of a cylindrical map to be off the sky beyond 180 degrees of native
 * longitude.  If the image has such pixels, count that longitude from its middle instead.
 * cylfix() does so by moving CRPIX, which misplaces a distortion or an unusual reference point.
 */
static void
move_seam(struct wcsprm *prm, double width, double height)
{
	const double corners[4][2] = {{1, 1}, {width, 1}, {1, height}, {width, height}};
	const double longitudes[2] = {-180, 180}, latitude = 0;
	struct prjprm *prj = &prm->cel.prj;
	double plane[4][2], ends[2], unused[2], low = INFINITY, high = -INFINITY;
	int invalid[2];

	if (prj->category != CYLINDRICAL || linp2x(&prm->lin, 4, 2, *corners, *plane) != 0 ||
	    prjs2x(prj, 2, 1, 1, 1, longitudes, &latitude, ends, unused, invalid) != 0)
		return;
	for (int i = 0; i < 4; i++) {
		low = fmin(low, plane[i][prm->lng]);
		high = fmax(high, plane[i][prm->lng]);
	}
	if (low >= fmin(ends[0], ends[1]) && high <= fmax(ends[0], ends[1]))
		return;
	const double shift = (low + high - ends[0] - ends[1]) / 2;
	prj->x0 -= shift;
	prm->cel.euler[2] -= 360 * shift / (ends[1] - ends[0]);
}

struct sky_wcs *
sky_wcs_open(const char *text, int64_t width, int64_t height, struct error *err)
{
	struct sky_wcs *wcs = memory_zeros(1, sizeof *wcs, err);
	struct buffer cards = {0};
	size_t offset = 0;
	int status = wcs == NULL ? -1 : sky_cards_parse(&cards, text, strlen(text), &offset, err);

	if (status >= 0 && offset < strlen(text))
		status = sky_correction_parse(&wcs->correction, text + offset, err);
	sky_cards_set_int(&cards, "NAXIS", 2, NULL);
	if (status >= 0)
		status = sky_wcs_parse(&cards, &wcs->all, &wcs->count, err) < 0 ? -1
		                                                                : set_up(wcs, err);
	if (status >= 0 && width > 0)
		move_seam(wcs->all, (double)width, (double)height);
	buffer_free(&cards);
	if (status < 0) {
		sky_wcs_close(wcs);
		return NULL;
	}
	return wcs;
}

void
sky_wcs_close(struct sky_wcs *wcs)
{
	if (wcs == NULL)
		return;
	if (wcs->all != NULL)
		wcsvfree(&wcs->count, &wcs->all);
	sky_correction_free(&wcs->correction);
	free(wcs);
}

const struct sky_frame *
sky_wcs_frame(const struct sky_wcs *wcs)
{
	return &wcs->frame;
}

bool
sky_wcs_has_tables(const struct sky_wcs *wcs)
{
	return wcs->correction.has_tables;
}

/* What wcslib does to a pixel before its linear step: SIP, as a rule. */
static struct sky_point
distort(const struct sky_wcs *wcs, struct sky_point pixel)
{
	const double raw[2] = {pixel.x, pixel.y};
	double moved[2];

	return wcs->all->lin.dispre == NULL || disp2x(wcs->all->lin.dispre, raw, moved) != 0
	               ? pixel
	               : (struct sky_point){moved[0], moved[1]};
}

/* Move a pixel, counted from 1, so that wcslib alone gives its place with the tables. */
static struct sky_point
apply_tables(const struct sky_wcs *wcs, struct sky_point pixel)
{
	if (!wcs->correction.has_tables)
		return pixel;
	const struct sky_point first = sky_lookup_offset(&wcs->correction, SKY_DETECTOR, pixel);
	struct sky_point at = {pixel.x + first.x, pixel.y + first.y};
	const struct sky_point second = sky_lookup_offset(&wcs->correction, SKY_OPTICS, at);
	const struct sky_point start = distort(wcs, at);
	for (int round = 0; round < TABLE_ROUNDS; round++) {
		const struct sky_point now = round == 0 ? start : distort(wcs, at);

		at.x += start.x + second.x - now.x;
		at.y += start.y + second.y - now.y;
	}
	return at;
}

static struct sky_point
undo_tables(const struct sky_wcs *wcs, struct sky_point wanted)
{
	struct sky_point at = wanted;

	for (int round = 0; wcs->correction.has_tables && round < TABLE_ROUNDS; round++) {
		const struct sky_point now = apply_tables(wcs, at);

		at.x += wanted.x - now.x;
		at.y += wanted.y - now.y;
	}
	return at;
}

/* The columns of an inverse are cross products of the rows, over the determinant. */
static struct sky_direction
apply_matrix(struct sky_wcs *wcs, struct sky_direction direction, bool backward)
{
	double(*rows)[3] = wcs->correction.matrix, columns[3][3], length;

	if (!wcs->correction.has_matrix)
		return direction;
	if (backward) {
		for (int i = 0; i < 3; i++)
			eraPxp(rows[(i + 1) % 3], rows[(i + 2) % 3], columns[i]);
		eraTrxp(columns, direction.r, direction.r);
		eraSxp(1 / eraPdp(rows[0], columns[0]), direction.r, direction.r);
	} else {
		eraRxp(rows, direction.r, direction.r);
	}
	eraPn(direction.r, &length, direction.r);
	return direction;
}

static void
chunk_to_sky(struct sky_wcs *wcs, const struct sky_point *pixels, int count,
             struct sky_direction *directions)
{
	double pixel[CHUNK][2] = {{0}};
	struct workspace w;

	for (int i = 0; i < count; i++) {
		const struct sky_point at =
			apply_tables(wcs, (struct sky_point){pixels[i].x + 1, pixels[i].y + 1});

		pixel[i][0] = at.x;
		pixel[i][1] = at.y;
	}
	const int status =
		wcsp2s(wcs->all, count, 2, *pixel, *w.plane, w.phi, w.theta, *w.world, w.invalid);
	for (int i = 0; i < count; i++)
		directions[i] = (status != 0 && status != WCSERR_BAD_PIX) || w.invalid[i]
		                        ? (struct sky_direction){{NAN, NAN, NAN}}
		                        : apply_matrix(wcs,
		                                       sky_from_frame(&wcs->frame,
		                                                      w.world[i][wcs->all->lng],
		                                                      w.world[i][wcs->all->lat]),
		                                       false);
}

void
sky_wcs_to_sky(struct sky_wcs *wcs, const struct sky_point *pixels, size_t count,
               struct sky_direction *directions)
{
	for (size_t at = 0; at < count; at += CHUNK)
		chunk_to_sky(wcs, pixels + at, (int)size_min(count - at, CHUNK), directions + at);
}

/* One at a time, since a distortion that cannot be inverted at one point fails the whole call. */
void
sky_wcs_to_pixels(struct sky_wcs *wcs, const struct sky_direction *directions, size_t count,
                  struct sky_point *pixels)
{
	for (size_t i = 0; i < count; i++) {
		double world[2], plane[2], pixel[2], phi, theta;
		int invalid;

		pixels[i] = (struct sky_point){NAN, NAN};
		if (isnan(directions[i].r[0]))
			continue;
		sky_to_frame(&wcs->frame, apply_matrix(wcs, directions[i], true),
		             &world[wcs->all->lng], &world[wcs->all->lat]);
		if (wcss2p(wcs->all, 1, 2, world, &phi, &theta, plane, pixel, &invalid) != 0 ||
		    !isfinite(pixel[0] + pixel[1]))
			continue;
		const struct sky_point at =
			undo_tables(wcs, (struct sky_point){pixel[0], pixel[1]});
		pixels[i] = (struct sky_point){at.x - 1, at.y - 1};
	}
}

bool
sky_wcs_is_zenithal(const struct sky_wcs *wcs)
{
	return wcs->all->cel.prj.category == ZENITHAL;
}

struct sky_direction
sky_wcs_native(const struct sky_wcs *wcs, double phi, double theta)
{
	double longitude, latitude;

	sphx2s(wcs->all->cel.euler, 1, 1, 1, 1, &phi, &theta, &longitude, &latitude);
	return sky_from_frame(&wcs->frame, longitude, latitude);
}

void
sky_wcs_transfer(struct sky_wcs *from, struct sky_wcs *to, struct sky_point *pixels, size_t count)
{
	struct sky_direction directions[CHUNK];

	for (size_t at = 0; at < count; at += CHUNK) {
		const size_t size = size_min(count - at, CHUNK);

		sky_wcs_to_sky(from, pixels + at, size, directions);
		sky_wcs_to_pixels(to, directions, size, pixels + at);
	}
}

double
sky_wcs_scale(struct sky_wcs *wcs, struct sky_point pixel)
{
	const struct sky_point sides[4] = {{pixel.x - 0.5, pixel.y},
	                                   {pixel.x + 0.5, pixel.y},
	                                   {pixel.x, pixel.y - 0.5},
	                                   {pixel.x, pixel.y + 0.5}};
	struct sky_direction at[4];
	double along_x[3], along_y[3], normal[3];

	sky_wcs_to_sky(wcs, sides, 4, at);
	eraPmp(at[1].r, at[0].r, along_x);
	eraPmp(at[3].r, at[2].r, along_y);
	eraPxp(along_x, along_y, normal);
	return sqrt(eraPm(normal));
}
