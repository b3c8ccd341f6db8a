/* Triangles of neighbours keep their shape; each pair of like ones proposes a map to be tested. */
#include "sky/plan/pattern.h"

#include <complex.h>
#include <stdlib.h>

#include "sky/numbers.h"

enum { BRIGHT = 80, NEIGHBOURS = 5, HITS_MIN = 5, PAIRS_MIN = 6, GROW_ROUNDS = 4, CLIP_ROUNDS = 3 };

static const double SHAPE_TOLERANCE = 0.008; /* of the ratios of sides */
static const double REACH = 2;      /* pixels between partners; by chance their median is 1.4 */
static const double MISS_MAX = 0.7; /* pixels, for that median */
static const double PAIRED_SHARE_MIN = 0.2;
static const double ERROR_FLOOR = 0.02; /* pixels: what even a bright star is not known to */
static const double CLIP_MEDIANS = 3;

enum { SHEAR_PAIRS_MIN = 8, SHEAR_GAIN_MIN = 16 /* in chi-square */ };

/* How likely a match may be by chance: for the one guess, and for each of a million triangles. */
static const double GUESS_CHANCE_MAX = 1e-5, SEARCH_CHANCE_MAX = 1e-11;

/* Its corners face the longest, the middle and the shortest side. */
struct triangle {
	double middle, shortest; /* over the longest */
	size_t corners[3];
};

struct ranked {
	double value;
	size_t index;
};

struct search {
	struct sky_spots from, to;
	struct sky_pattern *pattern;
	struct ranked *by_x; /* the spots of `to` */
	double *misses;      /* room for one for each spot of `from` */
	struct buffer triangles[2];
	size_t most_hits;
};

struct sky_point
sky_affine_apply(const struct sky_affine *map, double x, double y)
{
	return (struct sky_point){map->c[0][0] + map->c[0][1] * x + map->c[0][2] * y,
	                          map->c[1][0] + map->c[1][1] * x + map->c[1][2] * y};
}

static struct sky_point
carry(const struct sky_affine *map, struct sky_spot spot)
{
	return sky_affine_apply(map, spot.x, spot.y);
}

static double
distance(struct sky_point a, struct sky_spot b)
{
	return sqrt((a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y));
}

static double
side(struct sky_spots spots, size_t a, size_t b)
{
	return distance((struct sky_point){spots.at[a].x, spots.at[a].y}, spots.at[b]);
}

static int
compare_ranked(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	return a->value != b->value ? (a->value < b->value ? -1 : 1)
	                            : (a->index > b->index) - (a->index < b->index);
}

/* The first of `count` items of `size` bytes whose leading double is not below `least`. */
static size_t
first_from(const void *items, size_t count, size_t size, double least)
{
	size_t first = 0;

	while (first < count) {
		const size_t middle = (first + count) / 2;

		if (*(const double *)(const void *)((const char *)items + middle * size) < least)
			first = middle + 1;
		else
			count = middle;
	}
	return first;
}

/* The nearest spot of `to` within reach, or SIZE_MAX. */
static size_t
partner_of(const struct search *search, struct sky_point at)
{
	size_t best = SIZE_MAX;
	double least = REACH;

	for (size_t i =
	             first_from(search->by_x, search->to.count, sizeof *search->by_x, at.x - REACH);
	     i < search->to.count && search->by_x[i].value < at.x + REACH; i++) {
		const double miss = distance(at, search->to.at[search->by_x[i].index]);

		if (miss < least) {
			least = miss;
			best = search->by_x[i].index;
		}
	}
	return best;
}

static double
error_of(struct sky_spots from, struct sky_spots to, struct sky_pair pair)
{
	return hypot(hypot(from.at[pair.from].error, to.at[pair.to].error), ERROR_FLOOR);
}

static struct sky_affine
fit_affine(struct sky_spots from, struct sky_spots to, const struct sky_pair *pairs, size_t count)
{
	struct sky_plane_fit fits[2] = {0};
	struct sky_affine map;

	for (const struct sky_pair *pair = pairs; pair < pairs + count; pair++) {
		const struct sky_spot a = from.at[pair->from], b = to.at[pair->to];
		const double error = error_of(from, to, *pair);

		sky_plane_add_weighted(&fits[0], a.x, a.y, b.x, 1 / (error * error));
		sky_plane_add_weighted(&fits[1], a.x, a.y, b.y, 1 / (error * error));
	}
	sky_plane_solve(&fits[0], map.c[0]);
	sky_plane_solve(&fits[1], map.c[1]);
	return map;
}

/* Only a shift, a turn and a scale, after mirroring y if `parity` is -1. */
static struct sky_affine
fit_similar(struct sky_spots from, struct sky_spots to, const struct sky_pair *pairs, size_t count,
            double parity)
{
	double complex sum_a = 0, sum_b = 0, product = 0;
	double weights = 0, squares = 0;

	for (const struct sky_pair *pair = pairs; pair < pairs + count; pair++) {
		const double complex a =
			from.at[pair->from].x + I * (parity * from.at[pair->from].y);
		const double complex b = to.at[pair->to].x + I * to.at[pair->to].y;
		const double error = error_of(from, to, *pair), weight = 1 / (error * error);

		weights += weight;
		sum_a += weight * a;
		sum_b += weight * b;
		product += weight * b * conj(a);
		squares += weight * creal(a * conj(a));
	}
	const double complex turn = (product - sum_b * conj(sum_a) / weights) /
	                            (squares - creal(sum_a * conj(sum_a)) / weights);
	const double complex shift = (sum_b - turn * sum_a) / weights;
	return (struct sky_affine){{{creal(shift), creal(turn), -parity * cimag(turn)},
	                            {cimag(shift), cimag(turn), parity * creal(turn)}}};
}

static double
chi_square(struct sky_spots from, struct sky_spots to, const struct sky_pair *pairs, size_t count,
           const struct sky_affine *map)
{
	double sum = 0;

	for (const struct sky_pair *pair = pairs; pair < pairs + count; pair++)
		sum += pow(distance(carry(map, from.at[pair->from]), to.at[pair->to]) /
		                   error_of(from, to, *pair),
		           2);
	return sum;
}

/* A shear is allowed only if the stars demand it: a narrow overlap would set it at random. */
static struct sky_affine
fit_pairs(struct sky_spots from, struct sky_spots to, const struct sky_pair *pairs, size_t count)
{
	const struct sky_affine sheared = fit_affine(from, to, pairs, count);
	const struct sky_affine similar = fit_similar(
		from, to, pairs, count,
		copysign(1, sheared.c[0][1] * sheared.c[1][2] - sheared.c[0][2] * sheared.c[1][1]));

	if (count < SHEAR_PAIRS_MIN)
		return similar;
	const double left = chi_square(from, to, pairs, count, &sheared);
	return chi_square(from, to, pairs, count, &similar) - left >
	                       SHEAR_GAIN_MIN * left / (double)(2 * count - 6)
	               ? sheared
	               : similar;
}

void
sky_refit_pattern(struct sky_spots from, struct sky_spots to, struct sky_pattern *pattern)
{
	pattern->map = fit_pairs(from, to, BUFFER_ITEMS(&pattern->pairs, struct sky_pair),
	                         BUFFER_COUNT(&pattern->pairs, struct sky_pair));
}

/* How far a pair misses: in pixels, or `in_errors`. */
static double
miss_of(const struct search *search, struct sky_pair pair, bool in_errors)
{
	return distance(carry(&search->pattern->map, search->from.at[pair.from]),
	                search->to.at[pair.to]) /
	       (in_errors ? error_of(search->from, search->to, pair) : 1);
}

static double
median_miss(const struct search *search, bool in_errors)
{
	const struct buffer *pairs = &search->pattern->pairs;

	for (size_t i = 0; i < BUFFER_COUNT(pairs, struct sky_pair); i++)
		search->misses[i] =
			miss_of(search, BUFFER_ITEMS(pairs, struct sky_pair)[i], in_errors);
	return sky_median(search->misses, BUFFER_COUNT(pairs, struct sky_pair));
}

static void
clip_pairs(const struct search *search)
{
	struct buffer *all = &search->pattern->pairs;
	struct sky_pair *pairs = BUFFER_ITEMS(all, struct sky_pair);
	const double limit = CLIP_MEDIANS * fmax(median_miss(search, true), 0.5);
	size_t kept = 0;

	for (size_t i = 0; i < BUFFER_COUNT(all, struct sky_pair); i++)
		if (miss_of(search, pairs[i], true) <= limit)
			pairs[kept++] = pairs[i];
	all->size = kept * sizeof *pairs;
	sky_refit_pattern(search->from, search->to, search->pattern);
}

static struct sky_affine
inverse_of(const struct sky_affine *map)
{
	const double *x = map->c[0], *y = map->c[1], area = x[1] * y[2] - x[2] * y[1];

	return (struct sky_affine){
		{{(x[2] * y[0] - y[2] * x[0]) / area, y[2] / area, -x[2] / area},
	         {(y[1] * x[0] - x[1] * y[0]) / area, -y[1] / area, x[1] / area}}};
}

static void
find_bounds(struct sky_spots spots, struct sky_point *low, struct sky_point *high)
{
	*low = *high = (struct sky_point){NAN, NAN};
	for (const struct sky_spot *at = spots.at; at < spots.at + spots.count; at++) {
		*low = (struct sky_point){fmin(low->x, at->x), fmin(low->y, at->y)};
		*high = (struct sky_point){fmax(high->x, at->x), fmax(high->y, at->y)};
	}
}

/* Count, and list in any `indexes`, the spots that the map takes into the widened box of `others`.
 */
static size_t
select_within(struct sky_spots spots, const struct sky_affine *map, struct sky_spots others,
              double margin, size_t *indexes)
{
	struct sky_point low, high;
	size_t count = 0;

	find_bounds(others, &low, &high);
	for (size_t i = 0; i < spots.count; i++) {
		const struct sky_point at = carry(map, spots.at[i]);

		if (!(fabs(2 * at.x - low.x - high.x) <= (1 + 2 * margin) * (high.x - low.x) &&
		      fabs(2 * at.y - low.y - high.y) <= (1 + 2 * margin) * (high.y - low.y)))
			continue;
		if (indexes != NULL)
			indexes[count] = i;
		count++;
	}
	return count;
}

/*
 * The Poisson chance that so many of the spots `inside` the other list find partners as near as
 * the sorted misses say.  Two pairs prove nothing, since they fix the map.
 */
static double
chance_of(const struct search *search, size_t paired, size_t inside)
{
	struct sky_point low, high;
	double least = 0, log_factorial = 0;

	find_bounds(search->to, &low, &high);
	const double density = (double)search->to.count / ((high.x - low.x) * (high.y - low.y));
	for (size_t k = 1; k + 2 <= paired; k++) {
		const double expected =
			(double)inside * density * M_PI * pow(fmax(search->misses[k + 1], 0.1), 2);

		log_factorial += log((double)k);
		least = fmin(least, (double)k * log(expected) - log_factorial);
	}
	return exp(least);
}

/* Grow the pairs outward from where the map is right; true if they are then beyond doubt. */
static bool
try_map(struct search *search, struct sky_affine map, double chance_max)
{
	struct sky_pattern *pattern = search->pattern;

	pattern->map = map;
	for (int round = 0; round < GROW_ROUNDS; round++) {
		pattern->pairs.size = 0;
		for (size_t i = 0; i < search->from.count; i++) {
			const struct sky_pair pair = {
				i, partner_of(search, carry(&pattern->map, search->from.at[i]))};

			if (pair.to != SIZE_MAX)
				buffer_append(&pattern->pairs, &pair, sizeof pair);
		}
		if (BUFFER_COUNT(&pattern->pairs, struct sky_pair) < HITS_MIN)
			return false;
		sky_refit_pattern(search->from, search->to, pattern);
	}
	const struct sky_affine back = inverse_of(&pattern->map);
	const size_t paired = BUFFER_COUNT(&pattern->pairs, struct sky_pair);
	const size_t inside = select_within(search->from, &pattern->map, search->to, 0, NULL);
	const size_t possible =
		size_min(inside, select_within(search->to, &back, search->from, 0, NULL));
	if (paired < PAIRS_MIN || (double)paired < PAIRED_SHARE_MIN * (double)possible ||
	    paired > 2 * possible || !(median_miss(search, false) < MISS_MAX) ||
	    chance_of(search, paired, size_max(inside, paired)) > chance_max)
		return false;
	for (int round = 0; round < CLIP_ROUNDS; round++)
		clip_pairs(search);
	pattern->miss = median_miss(search, false);
	return BUFFER_COUNT(&pattern->pairs, struct sky_pair) >= HITS_MIN;
}

static void
add_triangle(struct sky_spots spots, size_t a, size_t b, size_t c, struct buffer *triangles)
{
	struct ranked sides[3] = {
		{side(spots, b, c), a}, {side(spots, a, c), b}, {side(spots, a, b), c}};

	qsort(sides, 3, sizeof *sides, compare_ranked);
	const struct triangle triangle = {sides[1].value / sides[2].value,
	                                  sides[0].value / sides[2].value,
	                                  {sides[2].index, sides[1].index, sides[0].index}};
	if (triangle.middle + triangle.shortest > 1.05) /* else it is nearly a line */
		buffer_append(triangles, &triangle, sizeof triangle);
}

static int
compare_triangles(const void *left, const void *right)
{
	const struct triangle *a = left, *b = right;

	return a->middle != b->middle ? (a->middle < b->middle ? -1 : 1)
	                              : memcmp(a->corners, b->corners, sizeof a->corners);
}

/* Each of the chosen spots with any two of its nearest neighbours among them. */
static void
make_triangles(struct sky_spots spots, const size_t *chosen, size_t count, struct buffer *triangles)
{
	struct buffer room = {0};
	struct ranked *near = buffer_array(&room, count, sizeof *near);

	triangles->size = 0;
	triangles->failed |= room.failed;
	for (size_t i = 0; near != NULL && i < count; i++) {
		for (size_t j = 0; j < count; j++)
			near[j] = (struct ranked){side(spots, chosen[i], chosen[j]), chosen[j]};
		qsort(near, count, sizeof *near, compare_ranked);
		for (size_t a = 2; a < size_min(NEIGHBOURS + 1, count); a++)
			for (size_t b = 1; b < a; b++)
				add_triangle(spots, chosen[i], near[a].index, near[b].index,
				             triangles);
	}
	if (triangles->size > 0)
		qsort(triangles->data, BUFFER_COUNT(triangles, struct triangle),
		      sizeof(struct triangle), compare_triangles);
	buffer_free(&room);
}

/* Test the map between two triangles, if it pairs nearly as many bright stars as the best. */
static bool
try_triangles(struct search *search, const struct triangle *a, const struct triangle *b,
              const size_t *chosen, size_t count)
{
	const struct sky_pair corners[3] = {{a->corners[0], b->corners[0]},
	                                    {a->corners[1], b->corners[1]},
	                                    {a->corners[2], b->corners[2]}};
	const struct sky_affine map = fit_pairs(search->from, search->to, corners, 3);
	size_t hits = 0;

	for (size_t i = 0; i < size_min(count, BRIGHT); i++)
		hits += partner_of(search, carry(&map, search->from.at[chosen[i]])) != SIZE_MAX;
	if (hits < HITS_MIN || 3 * hits < 2 * search->most_hits)
		return false;
	search->most_hits = size_max(search->most_hits, hits);
	return try_map(search, map, SEARCH_CHANCE_MAX);
}

/* Among the `most` brightest of the spots that the guess, if there is one, puts near the others. */
static bool
search_triangles(struct search *search, const struct sky_affine *guess, size_t most, size_t *chosen)
{
	const struct sky_spots lists[2] = {search->from, search->to};
	size_t count = 0;

	for (int which = 1; which >= 0; which--) {
		count = lists[which].count;
		for (size_t i = 0; i < count; i++)
			chosen[i] = i;
		if (guess != NULL) {
			const struct sky_affine map = which == 0 ? *guess : inverse_of(guess);

			count = select_within(lists[which], &map, lists[1 - which], 0.05, chosen);
		}
		make_triangles(lists[which], chosen, size_min(count, most),
		               &search->triangles[which]);
	}
	const struct triangle *others = BUFFER_ITEMS(&search->triangles[1], struct triangle);
	const size_t other_count = BUFFER_COUNT(&search->triangles[1], struct triangle);
	search->most_hits = 0;
	for (size_t i = 0; i < BUFFER_COUNT(&search->triangles[0], struct triangle); i++) {
		const struct triangle *own =
			&BUFFER_ITEMS(&search->triangles[0], struct triangle)[i];

		for (size_t j = first_from(others, other_count, sizeof *others,
		                           own->middle - SHAPE_TOLERANCE);
		     j < other_count && others[j].middle < own->middle + SHAPE_TOLERANCE; j++)
			if (fabs(others[j].shortest - own->shortest) < SHAPE_TOLERANCE &&
			    try_triangles(search, own, &others[j], chosen, count))
				return true;
	}
	return false;
}

static bool
run_search(struct search *search, bool thorough, size_t *chosen)
{
	const struct sky_affine guess = search->pattern->map;

	for (size_t i = 0; i < search->to.count; i++)
		search->by_x[i] = (struct ranked){search->to.at[i].x, i};
	qsort(search->by_x, search->to.count, sizeof *search->by_x, compare_ranked);
	if (!isnan(guess.c[0][0]) && (try_map(search, guess, GUESS_CHANCE_MAX) ||
	                              search_triangles(search, &guess, BRIGHT, chosen)))
		return true;
	return search_triangles(search, NULL, BRIGHT, chosen) ||
	       (thorough && size_max(search->from.count, search->to.count) > BRIGHT &&
	        search_triangles(search, NULL, SIZE_MAX, chosen));
}

int
sky_find_pattern(struct sky_spots from, struct sky_spots to, bool thorough,
                 struct sky_pattern *pattern, struct error *err)
{
	if (size_min(from.count, to.count) < PAIRS_MIN)
		return 0;
	struct search search = {.from = from,
	                        .to = to,
	                        .pattern = pattern,
	                        .by_x = calloc(to.count, sizeof *search.by_x),
	                        .misses = calloc(from.count, sizeof *search.misses)};
	size_t *chosen = calloc(from.count + to.count, sizeof *chosen);
	bool failed = search.by_x == NULL || search.misses == NULL || chosen == NULL;
	const bool found = !failed && run_search(&search, thorough, chosen);

	failed |= pattern->pairs.failed || search.triangles[0].failed || search.triangles[1].failed;
	buffer_free(&search.triangles[0]);
	buffer_free(&search.triangles[1]);
	free(search.by_x);
	free(search.misses);
	free(chosen);
	return failed ? error_memory(err) : found;
}
