#include "sky/wcs/frame.h"

#include <erfa.h>
#include <string.h>

#include "sky/numbers.h"

const char *const SKY_SYSTEM_NAMES[] = {"icrs",     "fk5",           "fk4", "galactic",
                                        "ecliptic", "supergalactic", NULL};

/* From the ICRS, by rows.  Both go through FK5, as astropy's do. */
static const double TO_GALACTIC[3][3] = {{-0.054875657713, -0.873437051956, -0.483835073617},
                                         {0.494109437193, -0.444829721223, 0.746982183987},
                                         {-0.867666137560, -0.198076337273, 0.455983813687}};
static const double TO_B1950[3][3] = {{0.999925680951, 0.011181371754, 0.004858960741},
                                      {-0.011181372204, 0.999937486137, -0.000027073329},
                                      {-0.004858959705, -0.000027258532, 0.999988194814}};
/* FK4 is not inertial: this is how that matrix drifts in a century. */
static const double B1950_DRIFT[3][3] = {
	{0, 1.15403e-6, -2.11122e-6}, {-1.15403e-6, 0, -0.00560e-6}, {2.11122e-6, 0.02360e-6, 0}};
static double E_TERMS_B1950[3] = {-1.62557e-6, -3.1919e-7, -1.3843e-7};

static void
set_fk5(struct sky_frame *frame)
{
	double to_icrs[3][3], spin[3], bias[3][3], precession[3][3], both[3][3], day, fraction;

	eraFk5hip(to_icrs, spin);
	eraTr(to_icrs, frame->from_icrs);
	eraEpj2jd(frame->equinox, &day, &fraction);
	eraBp06(day, fraction, bias, precession, both);
	eraRxr(precession, frame->from_icrs, frame->from_icrs);
}

/* Newcomb's precession from B1950, with time in millennia.  The equinox is taken as the epoch too.
 */
static void
set_fk4(struct sky_frame *frame)
{
	const double t = (frame->equinox - 1950) / 1000;
	const double zeta = t * (23049.518 + t * (30.213 + t * 17.995));
	const double z = t * (23049.518 + t * (109.519 + t * 18.325));
	const double theta = t * (20042.587 - t * (42.687 + t * 41.8));
	double precession[3][3];

	eraIr(precession);
	eraRz(-zeta * SKY_ARCSECOND, precession);
	eraRy(theta * SKY_ARCSECOND, precession);
	eraRz(-z * SKY_ARCSECOND, precession);
	for (int i = 0; i < 3; i++)
		for (int j = 0; j < 3; j++)
			frame->from_icrs[i][j] = TO_B1950[i][j] + 10 * t * B1950_DRIFT[i][j];
	eraRxr(precession, frame->from_icrs, frame->from_icrs);
	if (frame->system == SKY_FK4)
		eraRxp(precession, E_TERMS_B1950, frame->e_terms);
}

struct sky_frame
sky_frame_of(enum sky_system system, double equinox)
{
	struct sky_frame frame = {.system = system, .equinox = equinox};
	double day, fraction;

	switch (system) {
	case SKY_ICRS:
		eraIr(frame.from_icrs);
		break;
	case SKY_FK5:
		set_fk5(&frame);
		break;
	case SKY_FK4:
	case SKY_FK4_NO_E:
		set_fk4(&frame);
		break;
	case SKY_GALACTIC:
		memcpy(frame.from_icrs, TO_GALACTIC, sizeof TO_GALACTIC);
		break;
	case SKY_SUPERGALACTIC: /* its pole is at l = 47.37, b = 6.32, and its origin on b = 0 */
		memcpy(frame.from_icrs, TO_GALACTIC, sizeof TO_GALACTIC);
		eraRz((47.37 + 90) * SKY_DEGREE, frame.from_icrs);
		eraRx((90 - 6.32) * SKY_DEGREE, frame.from_icrs);
		break;
	case SKY_ECLIPTIC:
		eraEpj2jd(equinox, &day, &fraction);
		eraEcm06(day, fraction, frame.from_icrs);
		break;
	}
	return frame;
}

/* Add the E-terms (sign 1) or take them out (sign -1); what is neglected is under 1e-11. */
static void
aberrate(const struct sky_frame *frame, double sign, double r[3])
{
	const double *e = frame->e_terms, along = r[0] * e[0] + r[1] * e[1] + r[2] * e[2];

	for (int i = 0; i < 3; i++)
		r[i] += sign * (e[i] - along * r[i]);
}

struct sky_direction
sky_from_frame(const struct sky_frame *frame, double longitude, double latitude)
{
	struct sky_direction direction = {{0}};
	double r[3];

	eraS2c(longitude * SKY_DEGREE, latitude * SKY_DEGREE, r);
	aberrate(frame, -1, r);
	for (int i = 0; i < 3; i++)
		for (int j = 0; j < 3; j++)
			direction.r[i] += frame->from_icrs[j][i] * r[j];
	return direction;
}

void
sky_to_frame(const struct sky_frame *frame, struct sky_direction direction, double *longitude,
             double *latitude)
{
	double r[3] = {0};

	for (int i = 0; i < 3; i++)
		for (int j = 0; j < 3; j++)
			r[i] += frame->from_icrs[i][j] * direction.r[j];
	aberrate(frame, 1, r);
	eraC2s(r, longitude, latitude);
	*longitude = *longitude / SKY_DEGREE + (*longitude < 0 ? 360 : 0);
	*latitude /= SKY_DEGREE;
}

double
sky_separation(struct sky_direction a, struct sky_direction b)
{
	return eraSepp(a.r, b.r);
}
