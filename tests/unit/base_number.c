/* Numbers as text, against the C library. */
#include <float.h>
#include <stdio.h>
#include <string.h>

#include "base/number.h"
#include "unit.h"

static void
any_bits_come_back(void **state)
{
	struct random random = {1};
	char text[NUMBER_TEXT_MAX];

	for (int i = 0; i < 200000; i++) {
		/* Shifts bring in the subnormal numbers and the short integers. */
		const uint64_t bits = random_bits(&random) >> (i % 4 == 0 ? i / 4 % 64 : 0);
		double real, real_back;
		float single, single_back;
		int64_t whole_back;

		memcpy(&real, &bits, sizeof real);
		memcpy(&single, &bits, sizeof single);
		assert_true(number_parse_int(text, number_format_int(text, (int64_t)bits),
		                             &whole_back));
		assert_int_equal(whole_back, bits);
		assert_true(number_parse_double(text, strlen(text), &real_back));
		assert_true(real_back == strtod(text, NULL));
		assert_true(
			number_parse_double(text, number_format_double(text, real), &real_back));
		assert_true(isnan(real) ? isnan(real_back)
		                        : real_back == real && strtod(text, NULL) == real);
		assert_true(
			number_parse_float(text, number_format_float(text, single), &single_back));
		assert_true(isnan(single) ? isnan(single_back) : single_back == single);
	}
}

static void
forms_are_short(void **state)
{
	static const struct {
		double value;
		const char *text;
	} cases[] = {{0.1, "0.1"},
	             {100000, "100000"},
	             {1e22, "1e+22"},
	             {-0.0, "-0"},
	             {-NAN, "nan"},
	             {-INFINITY, "-inf"},
	             {DBL_TRUE_MIN, "5e-324"},
	             {0x1p53 - 1, "9007199254740991"}};
	char text[NUMBER_TEXT_MAX];

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		number_format_double(text, cases[i].value);
		assert_string_equal(text, cases[i].text);
	}
	number_format_float(text, 0.1F);
	assert_string_equal(text, "0.1");
}

static void
junk_is_refused(void **state)
{
	static const char *const junk[] = {"",   "+",   "-",    "+-1", "++1",   " 1", "1 ",
	                                   "1x", "1,5", "0x10", "1e",  "1e999", "."};
	int64_t whole;
	double real;
	float single;

	for (size_t i = 0; i < COUNT_OF(junk); i++) {
		assert_false(number_parse_int(junk[i], strlen(junk[i]), &whole));
		assert_false(number_parse_double(junk[i], strlen(junk[i]), &real));
	}
	assert_false(number_parse_int("9223372036854775808", 19, &whole));
	assert_false(number_parse_float("1e39", 4, &single));
	assert_true(number_parse_int("+123", 3, &whole));
	assert_int_equal(whole, 12);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(any_bits_come_back),
	                                   cmocka_unit_test(forms_are_short),
	                                   cmocka_unit_test(junk_is_refused)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
