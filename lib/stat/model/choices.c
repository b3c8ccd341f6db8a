#include "stat/model/choices.h"

#include <math.h>
#include <stdlib.h>

#include "base/number.h"

static const int64_t DIGITS_LIMIT = 1000000000000000; /* so that doubles hold both parts exactly */

static bool
parse_decimal(const char *text, struct stat_fraction *p)
{
	const char *digits = "0123456789";
	const size_t whole = strspn(text, digits);
	const size_t decimals = text[whole] == '.' ? strspn(text + whole + 1, digits) : 0;
	const char *rest = text + whole + (text[whole] == '.') + decimals;
	int64_t exponent = 0;

	if (strcmp(rest, "%") == 0)
		exponent = -2;
	else if (*rest != '\0' && ((*rest != 'e' && *rest != 'E') ||
	                           !number_parse_int(rest + 1, strlen(rest + 1), &exponent)))
		return false;
	*p = (struct stat_fraction){0, 1};
	for (; text < rest && p->above <= DIGITS_LIMIT; text++)
		if (*text != '.')
			p->above = 10 * p->above + (*text - '0');
	if (text < rest || exponent > 0 || exponent < (int64_t)decimals - 15)
		return false;
	for (int64_t power = (int64_t)decimals - exponent; power > 0; power--)
		p->below *= 10;
	return whole + decimals > 0;
}

static bool
parse_probability(const char *text, struct stat_fraction *p)
{
	const char *slash = strchr(text, '/');
	const bool read =
		slash == NULL ? parse_decimal(text, p)
			      : number_parse_int(text, (size_t)(slash - text), &p->above) &&
					number_parse_int(slash + 1, strlen(slash + 1), &p->below);

	return read && p->above >= 0 && p->above <= p->below && p->below > 0 &&
	       p->below <= DIGITS_LIMIT;
}

static int
compare_fractions(const void *left, const void *right)
{
	const struct stat_fraction *a = left, *b = right;
	const __int128 difference = (__int128)a->above * b->below - (__int128)b->above * a->below;

	return (difference > 0) - (difference < 0);
}

int
stat_choose_probabilities(struct stat_choices *choices, const char *list, struct error *err)
{
	struct buffer *chosen = &choices->probabilities;
	struct stat_names words = {0};
	int status = stat_names_parse(&words, list, err);

	for (size_t i = 0; status == 0 && i < words.count; i++) {
		struct stat_fraction p;

		if (parse_probability(words.items[i], &p))
			buffer_append(chosen, &p, sizeof p);
		else
			status = error_set(err, "expected probabilities from 0 to 1, of at most 15 "
			                        "decimals, such as 0.05,1/3,99%%");
	}
	stat_names_free(&words);
	if (status < 0 || buffer_check(chosen, err) < 0)
		return -1;
	qsort(chosen->data, BUFFER_COUNT(chosen, struct stat_fraction),
	      sizeof(struct stat_fraction), compare_fractions);
	return 0;
}

int
stat_choose_intervals(struct stat_choices *choices, int64_t intervals, struct error *err)
{
	if (intervals < 1 || intervals > STAT_INTERVALS_MAX)
		return error_misuse(err, "expected from 1 to %d intervals", STAT_INTERVALS_MAX);
	for (struct stat_fraction p = {0, intervals}; p.above <= intervals; p.above++)
		buffer_append(&choices->probabilities, &p, sizeof p);
	return buffer_check(&choices->probabilities, err);
}

int
stat_choose_variances(struct stat_choices *choices, const char *list, struct error *err)
{
	struct stat_names words = {0};
	int status = stat_names_parse(&words, list, err);

	for (size_t i = 0; status == 0 && i < words.count; i++) {
		double value;

		if (number_parse_double(words.items[i], strlen(words.items[i]), &value) &&
		    isfinite(value) && value > 0)
			buffer_append(&choices->variances, &value, sizeof value);
		else
			status = error_set(err, "expected numbers above 0, such as 4,0.25");
	}
	stat_names_free(&words);
	return status < 0 ? -1 : buffer_check(&choices->variances, err);
}

void
stat_choices_free(struct stat_choices *choices)
{
	buffer_free(&choices->probabilities);
	buffer_free(&choices->variances);
}
