/* Dates against the C library's calendar, and the labels of groups. */
#include <stdio.h>
#include <time.h>

#include "table/date.h"
#include "table/group.h"
#include "unit.h"

static void
dates_agree_with_gmtime(void **state)
{
	for (time_t time = -30000000000; time < 30000000000; time += 9999991) {
		const time_t local = time + 5 * 3600 + 1800;
		struct table_date date;
		char text[64];
		struct tm parts;

		strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S.25+05:30", gmtime_r(&local, &parts));
		require(table_date_parse(table_text_of(text), &date), "%s is refused", text);
		require(date.seconds == time && date.nanoseconds == 250000000, "%s is misread",
		        text);
	}
}

static void
other_texts_are_not_dates(void **state)
{
	static const char *const texts[] = {
		"",           "2024",      "2023-02-29", "1900-02-29",       "2024-13-01",
		"2024-04-31", "2024-1-5",  "01/02/2024", "2024-01-01T25:00", "2024-01-01 03:00 PM",
		"2024-01-00", "2024-01 10"};
	struct table_date date;

	for (size_t i = 0; i < COUNT_OF(texts); i++)
		require(!table_date_parse(table_text_of(texts[i]), &date), "%s passed", texts[i]);
}

static void
fields_get_their_labels(void **state)
{
	static const char *const cases[][3] = {
		{NULL, " New\xc2\xa0York\xe2\x80\xaf", "New York"},
		{NULL, "007", "007"},
		{"day", "2024-02-29 23:30-01:00", "2024-03-01"},
		{"month", "1969-12-31T23:59:60Z", "1969-12"},
		{"year", "2000-02", "2000"},
		{"6h", "1969-07-20T20:17", "1969-07-20T18:00:00Z"},
		{"7d", "1970-01-14", "1970-01-08"},
		{"250ms", "2024-01-01T00:00:01.6", "2024-01-01T00:00:01.500000000Z"},
		{"day", "2024/03/01 00:30:00+01", "2024-02-29"},
		{"day", "13.1.2024", "2024-01-13"},
		{"day", "1/13/2024", "2024-01-13"},
		{"day", "01/02/2024", NULL},
		{"year", "01/02/2024", "2024"},
		{"day,dmy", "01-02-2024", "2024-02-01"},
		{"day,dmy", "01/13/2024", NULL},
		{"day,dmy", "01/02/24", NULL},
		{"day,dmy", "30/02/2024", NULL},
		{"1h,mdy", "1/2/2024 9:30 PM", "2024-01-02T21:00:00Z"},
		{"1h,mdy", "1/2/2024 12:05:00 pm", "2024-01-02T12:00:00Z"},
		{"1h,mdy", "1/2/2024 13:05 PM", NULL},
		{"0.1", "0.3", "0.3"},
		{"0.1", "0.29999999999999993", "0.2"},
		{"0.01", "1.15", "1.15"},
		{"10", "-0.5", "-10"},
		{"10", "-0", "0"},
		{"10", "2024-01-01", NULL},
		{"10", "inf", NULL},
		{"1", "1e300", NULL},
		{"day", "17", NULL}};
	struct error err;

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct table_every every = {0};
		struct buffer label = {0};

		assert_true(cases[i][0] == NULL ||
		            table_every_parse(cases[i][0], &every, &err) == 0);
		assert_int_equal(
			table_group_label(&every, table_text_of(cases[i][1]), &label, &err),
			cases[i][2] != NULL ? 0 : -1);
		if (cases[i][2] != NULL)
			assert_string_equal(buffer_string(&label), cases[i][2]);
		buffer_free(&label);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(dates_agree_with_gmtime),
	                                   cmocka_unit_test(other_texts_are_not_dates),
	                                   cmocka_unit_test(fields_get_their_labels)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
