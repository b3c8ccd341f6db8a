#include "sky/wcs/linear.h"

#include <wcs.h>

#include "base/report.h"
#include "sky/numbers.h"

enum form { BY_CD, BY_PC, BY_CDELT };

/* Defaults are not believed if they make a pixel this many times as long as wide. */
static const double ELONGATION_MAX = 10;

/* A card such as CD3_3 says nothing of the form that the first two axes have. */
static enum form
choose_form(const struct wcsprm *prm, const struct buffer *header, const char *name)
{
	const double *cd = prm->cd, *pc = prm->pc;
	const int n = prm->naxis;
	const bool has_cd = cd[0] != 0 || cd[1] != 0 || cd[n] != 0 || cd[n + 1] != 0;
	const bool has_pc = pc[0] != 1 || pc[1] != 0 || pc[n] != 0 || pc[n + 1] != 1 ||
	                    sky_cards_find(header, SKY_MATRIX_KEYS("PC")) != NULL;

	if (!has_cd || !has_pc)
		return has_cd ? BY_CD : has_pc ? BY_PC : BY_CDELT;
	const bool only_turns = sky_cards_find(header, "CDELT1|CDELT2") == NULL &&
	                        fabs(pc[0] * pc[n + 1] - pc[1] * pc[n]) > 0.25;
	if (name != NULL)
		report_warning("%s: has both CD and PC cards%s", name,
		               only_turns ? ", and no CDELT; CD is used"
		                          : "; PC is used, as in astropy");
	return only_turns ? BY_CD : BY_PC;
}

/* What a step along pixel axis j adds to axis i of the plane of projection. */
static double
element(const struct wcsprm *prm, enum form form, int i, int j)
{
	const double angle = prm->crota[1] * SKY_DEGREE;

	if (form == BY_CD)
		return prm->cd[i * prm->naxis + j];
	if (form == BY_PC)
		return prm->cdelt[i] * prm->pc[i * prm->naxis + j];
	return j > 1 ? 0 : prm->cdelt[j] * (i == j ? cos(angle) : (i - j) * sin(angle));
}

static int
take_default(const struct sky_linear *linear, const char *key, int value, struct error *err)
{
	if (!linear->allows_defaults)
		return error_set(
			err, "its WCS has no %s card, which a stack needs; give it in a .head file",
			key);
	if (linear->name != NULL)
		report_warning("%s: its WCS has no %s card; %d is used", linear->name, key, value);
	return 0;
}

/* An axis that has no scale gets 1, as in wcslib, unless that is absurd. */
static int
complete_scale(double cd[4], enum form form, const struct sky_linear *linear, struct error *err)
{
	static const char *const keys[2][2] = {{"CDELT1", "CDELT2"}, {"CD1_1", "CD2_2"}};
	const bool is_cd = form == BY_CD;
	const bool has_first =
		is_cd ? cd[0] != 0 : sky_cards_find(linear->header, "CDELT1") != NULL;
	const bool has_second =
		is_cd ? cd[3] != 0 : sky_cards_find(linear->header, "CDELT2") != NULL;
	const bool is_lopsided = has_first != has_second;
	const bool needs_default =
		is_lopsided && (is_cd ? cd[1] == 0 && cd[2] == 0 : form == BY_CDELT);
	const char *missing = keys[is_cd][has_first];

	if (form == BY_CDELT && !has_first && !has_second)
		return error_set(err, "its WCS has no pixel scale in CD, PC or CDELT cards");
	if (needs_default && is_cd)
		cd[has_first ? 3 : 0] = 1;
	const double area = fabs(cd[0] * cd[3] - cd[1] * cd[2]);
	const double side = fmax(hypot(cd[0], cd[2]), hypot(cd[1], cd[3]));
	if (area == 0)
		return error_set(err, "its WCS gives a pixel no area; correct it in a .head file");
	if (is_lopsided && side * side > ELONGATION_MAX * area)
		return error_set(
			err,
			"its WCS has no scale in %s, which makes a pixel %.0f times as long as "
			"wide; correct it in a .head file",
			missing, side * side / area);
	if (form == BY_PC && !has_first && !has_second && fabs(area - 1) < 1e-3 &&
	    linear->name != NULL)
		report_warning("%s: its PC cards only turn it, and it has no CDELT; 1 is used",
		               linear->name);
	return needs_default ? take_default(linear, missing, 1, err) : 0;
}

/* Cards such as PC1_3 shift the one plane that a further axis has, and so CRPIX. */
static int
write_reference(struct buffer *wcs, const struct sky_linear *linear, enum form form,
                const double cd[4], struct error *err)
{
	static const char *const keys[] = {"CRVAL1", "CRVAL2", "CRPIX1", "CRPIX2"};
	const struct wcsprm *prm = linear->prm;
	const double determinant = cd[0] * cd[3] - cd[1] * cd[2];
	double shift[2] = {0};

	for (int axis = 2; axis < prm->naxis; axis++)
		for (int i = 0; i < 2; i++)
			shift[i] += element(prm, form, i, axis) * (1 - prm->crpix[axis]);
	if ((shift[0] != 0 || shift[1] != 0) && sky_cards_find(wcs, "A_#_#|B_#_#") != NULL)
		return error_set(err,
		                 "its WCS depends on a third axis, for which SIP is not defined");
	const double values[] = {
		prm->crval[0], prm->crval[1],
		prm->crpix[0] - (cd[3] * shift[0] - cd[1] * shift[1]) / determinant,
		prm->crpix[1] - (cd[0] * shift[1] - cd[2] * shift[0]) / determinant};
	for (size_t i = 0; i < COUNT_OF(keys); i++) {
		if (!isfinite(values[i]))
			return error_set(err, "its WCS has no finite %s", keys[i]);
		if (sky_cards_find(linear->header, keys[i]) == NULL &&
		    take_default(linear, keys[i], 0, err) < 0)
			return -1;
		sky_cards_set_real(wcs, keys[i], values[i], NULL);
	}
	return 0;
}

int
sky_write_linear(struct buffer *wcs, const struct sky_linear *linear, struct error *err)
{
	static const char *const keys[2][4] = {{"CD1_1", "CD1_2", "CD2_1", "CD2_2"},
	                                       {"PC1_1", "PC1_2", "PC2_1", "PC2_2"}};
	const struct wcsprm *prm = linear->prm;
	const enum form form = choose_form(prm, linear->header, linear->name);
	char type[CARD_BYTES];
	double cd[4];

	for (int i = 0; i < 4; i++)
		cd[i] = element(prm, form, i / 2, i % 2);
	if (complete_scale(cd, form, linear, err) < 0 ||
	    write_reference(wcs, linear, form, cd, err) < 0)
		return -1;
	/* TPV acts on degrees, but wcslib applies it before CDELT. */
	sky_cards_text(wcs, "CTYPE1", type);
	if (form == BY_CD || strstr(type, "-TPV") != NULL) {
		for (int i = 0; i < 4; i++)
			sky_cards_set_real(wcs, keys[BY_CD][i], cd[i], NULL);
		return 0;
	}
	for (int i = 0; form == BY_PC && i < 4; i++)
		sky_cards_set_real(wcs, keys[BY_PC][i], prm->pc[i / 2 * prm->naxis + i % 2], NULL);
	for (int axis = 0; axis < 2; axis++) {
		const char *turn = axis == 0 ? "CROTA1" : "CROTA2";

		sky_cards_set_real(wcs, axis == 0 ? "CDELT1" : "CDELT2", prm->cdelt[axis], NULL);
		if (form == BY_CDELT && sky_cards_find(linear->header, turn) != NULL)
			sky_cards_set_real(wcs, turn, prm->crota[axis], NULL);
	}
	return 0;
}
