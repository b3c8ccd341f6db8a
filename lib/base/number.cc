// The only C++ in Sluice: <charconv> is exact, fast and blind to the locale.
#include "base/number.h"

#include <charconv>
#include <cmath>
#include <cstring>

template <typename Number>
static bool
parse(const char *text, size_t size, Number *value)
{
	const char *const end = text + size;

	if (size > 1 && text[0] == '+' && text[1] != '-')
		text++;
	const std::from_chars_result result = std::from_chars(text, end, *value);
	return result.ec == std::errc() && result.ptr == end;
}

template <typename Number>
static size_t
format(char *text, Number value)
{
	char *const end = std::to_chars(text, text + NUMBER_TEXT_MAX - 1, value).ptr;

	*end = '\0';
	return static_cast<size_t>(end - text);
}

// Whole numbers print without an exponent, so a count of 100000 is not "1e+05".
template <typename Real>
static size_t
format_real(char *text, Real value, Real exact_below)
{
	if (std::isnan(value))
		return strlen(strcpy(text, "nan"));
	if (value != 0 && std::fabs(value) < exact_below && value == std::trunc(value))
		return format(text, static_cast<int64_t>(value));
	return format(text, value);
}

bool
number_parse_int(const char *text, size_t size, int64_t *value)
{
	return parse(text, size, value);
}

bool
number_parse_double(const char *text, size_t size, double *value)
{
	int64_t whole = 0;
	size_t digits = 0;

	while (digits < size && digits < 15 && text[digits] >= '0' && text[digits] <= '9')
		whole = 10 * whole + (text[digits++] - '0');
	if (digits < size || size == 0)
		return parse(text, size, value);
	*value = static_cast<double>(whole);
	return true;
}

bool
number_parse_float(const char *text, size_t size, float *value)
{
	return parse(text, size, value);
}

size_t
number_format_int(char *text, int64_t value)
{
	return format(text, value);
}

size_t
number_format_double(char *text, double value)
{
	return format_real(text, value, 0x1p53);
}

size_t
number_format_float(char *text, float value)
{
	return format_real(text, value, 0x1p24F);
}
