/* Numbers in fields, against strtod(), and lengths with units. */
#include <stdio.h>
#include <string.h>

#include "table/read/field.h"
#include "unit.h"

/* Read `text` with digits right before it, which the vector code must not take in. */
static bool
read_one(const char *text, char decimal, double *value)
{
	char room[TABLE_FIELD_MARGIN + 64];
	const struct table_text field = {room + TABLE_FIELD_MARGIN, strlen(text)};
	const struct table_notation notation = {.decimal = decimal};

	memset(room, '7', sizeof room);
	memcpy(room + TABLE_FIELD_MARGIN, text, field.size);
	const bool is_number = table_field_numbers(&field, 1, &notation, value) == 1;

	/* The same at each place among others, which are read four at a time. */
	for (size_t place = 0; place < 4; place++) {
		struct table_text fields[4];
		double values[4];

		for (size_t i = 0; i < 4; i++)
			fields[i] = i == place ? field : (struct table_text){room + 20, i + 1};
		assert_int_equal(table_field_numbers(fields, 4, &notation, values),
		                 is_number ? 4 : place);
		require(!is_number || (isnan(*value) ? isnan(values[place])
		                                     : values[place] == *value &&
		                                               !signbit(values[place]) ==
		                                                       !signbit(*value)),
		        "%s differs at place %zu", text, place);
	}
	return is_number;
}

static void
check_rounding(char *text)
{
	const double wanted = strtod(text, NULL);
	char *const point = strchr(text, '.');
	double found;

	require(read_one(text, '.', &found), "%s is refused", text);
	require(found == wanted && signbit(found) == signbit(wanted), "%s gave %.17g", text, found);
	if (point != NULL)
		*point = ',';
	require(read_one(text, ',', &found) && found == wanted, "%s gave %.17g", text, found);
}

static void
random_decimals_are_rounded_correctly(void **state)
{
	struct random random = {1};

	for (int trial = 0; trial < 1000000; trial++) {
		const size_t digits = 1 + random_below(&random, 34);
		const size_t zeros = random_below(&random, 3) ? 0 : random_below(&random, digits);
		const size_t point = random_below(&random, digits + 3);
		char text[48], *at = text;

		if (random_below(&random, 2))
			*at++ = '-';
		for (size_t i = 0; i < digits; i++) {
			if (i == point)
				*at++ = '.';
			*at++ = (char)('0' + (i < zeros ? 0 : random_below(&random, 10)));
		}
		*at = '\0';
		check_rounding(text);
	}
}

static void
values_between_two_doubles_are_rounded_correctly(void **state)
{
	struct random random = {2};

	for (int trial = 0; trial < 200000; trial++) {
		const double low =
			ldexp(1 + random_uniform(&random), (int)random_below(&random, 60));
		char text[48];

		snprintf(text, sizeof text, "%.19Lg",
		         ((long double)low + nextafter(low, INFINITY)) / 2);
		check_rounding(text);
	}
}

static void
words_are_refused(void **state)
{
	static const char *const words[] = {"-",
	                                    ".",
	                                    "-.",
	                                    "1.2.3",
	                                    "1-2",
	                                    "--1",
	                                    "1e",
	                                    "0x10",
	                                    "1 2",
	                                    "1e400",
	                                    "1,23",
	                                    "1,234",
	                                    "12:30",
	                                    "5%",
	                                    "1,2345.6",
	                                    "0,123,456",
	                                    "1.23456789012345678.9"};
	double value;

	for (size_t i = 0; i < COUNT_OF(words); i++)
		require(!read_one(words[i], '.', &value), "%s gave %g", words[i], value);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_decimals_are_rounded_correctly),
		cmocka_unit_test(values_between_two_doubles_are_rounded_correctly),
		cmocka_unit_test(words_are_refused)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
