#include "sky/wcs/linear.h"

#include <wcs.h>

#include "base/report.h"
#include "sky/numbers.h"

enum form { BY_CD, BY_PC, BY_CDELT };

/* A scale that wcslib has supplied is believed if the other axis has one this near to it. */
static const double DEFAULT_SCALE_RATIO = 10;

/* A card such as CD3_3 says nothing of the form that the first two axes have. */
static enum form
choose_form(const struct wcsprm *prm, const struct buffer *header, const char *name)
{
	const double *cd = prm->cd, *pc = prm->pc;
	const int n = prm->naxis;
	const bool has_cd = cd[0] != 0 || cd[1] != 0 || cd[n] != 0 || cd[n + 1] != 0;
	const bool has_pc = pc[0] != 1 || pc[1] != 0 || pc[n] != 0 || pc[n + 1] != 1 ||
	                    sky_cards_find(header, "PC1_#|PC2_#|PC001*|PC002*|PC01_#") != NULL;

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

/* An axis that has no scale gets 1 degree, as in wcslib, unless that is absurd. */
static int
complete_scale(double cd[4], enum form form, const struct buffer *header, const char *name,
               struct error *err)
{
	static const char *const scale_keys[] = {"CDELT1", "CDELT2"};

	if (form == BY_CDELT && sky_cards_find(header, "CDELT1|CDELT2") == NULL)
		return error_set(err, "its WCS has no pixel scale in CD, PC or CDELT cards");
	for (int axis = 0; axis < 2; axis++) {
		const double other = hypot(cd[1 - axis], cd[3 - axis]);
		const bool is_missing =
			form == BY_CD ? cd[axis == 0 ? 0 : 3] == 0 && cd[1] == 0 && cd[2] == 0
				      : form == BY_CDELT &&
						sky_cards_find(header, scale_keys[axis]) == NULL;

		if (!is_missing)
			continue;
		if (fmax(other, 1 / other) > DEFAULT_SCALE_RATIO)
			return error_set(
				err,
				"its %s a pixel %g degrees along one axis and no size along "
				"the other; correct it in a .head file",
				form == BY_CD ? "CD matrix gives" : "CDELT cards give", other);
		if (form == BY_CD)
			cd[axis == 0 ? 0 : 3] = 1;
		if (name != NULL)
			report_warning("%s: its WCS has no scale for axis %d; 1 degree is used",
			               name, axis + 1);
	}
	if (cd[0] * cd[3] == cd[1] * cd[2])
		return error_set(err, "its WCS gives a pixel no area; correct it in a .head file");
	return 0;
}

/* Cards such as PC1_3 shift the one plane that a further axis has, and so CRPIX. */
static int
write_reference(struct buffer *wcs, const struct wcsprm *prm, enum form form, const double cd[4],
                const struct buffer *header, const char *name, struct error *err)
{
	static const char *const keys[] = {"CRVAL1", "CRVAL2", "CRPIX1", "CRPIX2"};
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
		if (name != NULL && sky_cards_find(header, keys[i]) == NULL)
			report_warning("%s: its WCS has no %s card; 0 is used", name, keys[i]);
		sky_cards_set_real(wcs, keys[i], values[i], NULL);
	}
	return 0;
}

int
sky_write_linear(struct buffer *wcs, const struct wcsprm *prm, const struct buffer *header,
                 const char *name, struct error *err)
{
	static const char *const keys[2][4] = {{"CD1_1", "CD1_2", "CD2_1", "CD2_2"},
	                                       {"PC1_1", "PC1_2", "PC2_1", "PC2_2"}};
	const enum form form = choose_form(prm, header, name);
	char type[CARD_BYTES];
	double cd[4];

	for (int i = 0; i < 4; i++)
		cd[i] = element(prm, form, i / 2, i % 2);
	if (complete_scale(cd, form, header, name, err) < 0 ||
	    write_reference(wcs, prm, form, cd, header, name, err) < 0)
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
		if (form == BY_CDELT && sky_cards_find(header, turn) != NULL)
			sky_cards_set_real(wcs, turn, prm->crota[axis], NULL);
	}
	return 0;
}
