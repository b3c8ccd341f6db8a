#include "table/read/field.h"

#include <float.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/bounds.h"
#include "base/cpu.h"
#include "base/error.h"
#include "base/number.h"

#if CPU_X86
#include <immintrin.h>
#endif

#define NO_BREAK_SPACE "\xc2\xa0"
#define NARROW_NO_BREAK_SPACE "\xe2\x80\xaf"

static const double POWERS_OF_TEN[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                       1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                       1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

struct table_text
table_text_of(const char *string)
{
	return (struct table_text){string, strlen(string)};
}

bool
table_text_is(struct table_text text, const char *string)
{
	return strlen(string) == text.size && memcmp(text.bytes, string, text.size) == 0;
}

/* Remove `prefix` if the text begins with it. */
static bool
take(struct table_text *text, const char *prefix)
{
	const size_t size = strlen(prefix);

	if (text->size < size || memcmp(text->bytes, prefix, size) != 0)
		return false;
	text->bytes += size;
	text->size -= size;
	return true;
}

static bool
take_last(struct table_text *text, const char *suffix)
{
	const size_t size = strlen(suffix);

	if (text->size < size || memcmp(text->bytes + text->size - size, suffix, size) != 0)
		return false;
	text->size -= size;
	return true;
}

struct table_text
table_trim(struct table_text text)
{
	while (take(&text, " ") || take(&text, "\t") || take(&text, NO_BREAK_SPACE) ||
	       take(&text, NARROW_NO_BREAK_SPACE))
		continue;
	while (take_last(&text, " ") || take_last(&text, "\t") ||
	       take_last(&text, NO_BREAK_SPACE) || take_last(&text, NARROW_NO_BREAK_SPACE))
		continue;
	return text;
}

/* Remove the first byte and return it.  A no-break space, wide or narrow, gives a plain one. */
static char
take_plain(struct table_text *text)
{
	if (take(text, NO_BREAK_SPACE) || take(text, NARROW_NO_BREAK_SPACE))
		return ' ';
	text->size--;
	return *text->bytes++;
}

struct table_text
table_plain_spaces(struct table_text text)
{
	char *const bytes = (char *)text.bytes;
	size_t size = 0;

	while (text.size > 0)
		bytes[size++] = take_plain(&text);
	return (struct table_text){bytes, size};
}

bool
table_texts_alike(struct table_text a, struct table_text b)
{
	while (a.size > 0 && b.size > 0)
		if (take_plain(&a) != take_plain(&b))
			return false;
	return a.size == b.size;
}

bool
table_starts_comment(struct table_text text)
{
	static const char *const errors[] = {"#N/A",  "#DIV/0!", "#VALUE!", "#NUM!",
	                                     "#REF!", "#NAME?",  "#NULL!",  "#SPILL!"};

	for (size_t i = 0; i < COUNT_OF(errors); i++)
		if (take(&text, errors[i]))
			return false;
	return take(&text, "#");
}

bool
table_field_is_missing(struct table_text text, struct table_words missing)
{
	static const struct table_text usual[] = {{"nan", 3},  {"-nan", 4}, {"n/a", 3},
	                                          {"#n/a", 4}, {"null", 4}, {"<na>", 4}};

	text = table_trim(text);
	for (size_t i = 0; i < COUNT_OF(usual); i++)
		if (text.size == usual[i].size &&
		    strncasecmp(text.bytes, usual[i].bytes, text.size) == 0)
			return true;
	for (size_t i = 0; i < missing.count; i++)
		if (table_text_is(text, missing.items[i]))
			return true;
	/* The case must match, since Na may mean sodium. */
	return text.size == 0 || table_text_is(text, "NA") || table_text_is(text, "na");
}

static size_t
leading_digits(struct table_text text)
{
	size_t count = 0;

	while (count < text.size && text.bytes[count] >= '0' && text.bytes[count] <= '9')
		count++;
	return count;
}

bool
table_is_whole(struct table_text text)
{
	if (!take(&text, "-"))
		take(&text, "+");
	return text.size > 0 && leading_digits(text) == text.size;
}

bool
table_is_padded(struct table_text text)
{
	return text.size > 1 && text.bytes[0] == '0' && table_is_whole(text);
}

bool
table_is_identifier(struct table_text text, double value)
{
	return table_is_padded(text) || (fabs(value) >= 0x1p53 && table_is_whole(text));
}

/* Move the leading digits to *out, and return their number. */
static size_t
move_digits(struct table_text *text, char **out)
{
	const size_t count = leading_digits(*text);

	memcpy(*out, text->bytes, count);
	*out += count;
	text->bytes += count;
	text->size -= count;
	return count;
}

/* Move the whole part of a number without the marks between its thousands. */
static bool
move_whole_part(struct table_text *text, const struct table_notation *notation, char **out)
{
	const char *const marks[] = {notation->decimal == ',' ? "." : ",", "'", NO_BREAK_SPACE,
	                             NARROW_NO_BREAK_SPACE};
	const char *const first = *out;
	const size_t leading = move_digits(text, out);

	for (size_t kind = 0; kind < COUNT_OF(marks); kind++) {
		size_t groups = 0;

		for (; take(text, marks[kind]); groups++)
			if (move_digits(text, out) != 3)
				return false;
		if (groups == 0)
			continue;
		const bool could_be_decimal =
			kind == 0 && groups == 1 && !notation->certain &&
			(text->size == 0 || *text->bytes != notation->decimal);
		return leading >= 1 && leading <= 3 && *first != '0' && !could_be_decimal;
	}
	return true;
}

/* Rewrite a decimal comma, marked thousands or a typeset minus sign.  0 if it is no number. */
static size_t
make_plain(struct table_text text, const struct table_notation *notation, char *plain,
           double *value)
{
	char *out = plain;

	if (text.size > TABLE_NUMBER_MAX)
		return 0;
	if (take(&text, "-") || take(&text, "\xe2\x88\x92"))
		*out++ = '-';
	else if (take(&text, "+"))
		*out++ = '+';
	if (!move_whole_part(&text, notation, &out))
		return 0;
	if (take(&text, notation->decimal == ',' ? "," : "."))
		*out++ = '.';
	if (memchr(text.bytes, '.', text.size) != NULL)
		return 0;
	memcpy(out, text.bytes, text.size);
	const size_t size = (size_t)(out - plain) + text.size;
	return number_parse_double(plain, size, value) ? size : 0;
}

static bool
parse(struct table_text text, const struct table_notation *notation, double *value)
{
	char plain[TABLE_NUMBER_MAX];

	if (notation->doubtful_points && memchr(text.bytes, '.', text.size) != NULL &&
	    make_plain(table_trim(text), &(struct table_notation){',', true}, plain, value) > 0)
		return false;
	return (notation->decimal != ',' && number_parse_double(text.bytes, text.size, value)) ||
	       make_plain(table_trim(text), notation, plain, value) > 0;
}

bool
table_may_be_number(struct table_text text)
{
	double value;

	return (parse(text, &(struct table_notation){'.', true}, &value) ||
	        parse(text, &(struct table_notation){',', true}, &value)) &&
	       !isnan(value);
}

struct table_text
table_field_plain(struct table_text text, const struct table_notation *notation,
                  char room[TABLE_NUMBER_MAX])
{
	double value;

	if (notation->decimal != ',' && (!notation->certain || !memchr(text.bytes, ',', text.size)))
		return text;
	const size_t size = make_plain(table_trim(text), notation, room, &value);
	return size > 0 ? (struct table_text){room, size} : text;
}

bool
table_typed_number(struct table_text text, const struct table_notation *notation, double *value)
{
	return parse(text, notation, value) || number_parse_double(text.bytes, text.size, value);
}

bool
table_field_number(struct table_text text, const struct table_notation *notation, double *value)
{
	if (!parse(text, notation, value)) {
		*value = NAN;
		/* Python's None is missing among numbers, but a fair category among texts. */
		return table_field_is_missing(text, notation->missing) ||
		       table_text_is(table_trim(text), "None");
	}
	/* A code such as -999 also stands for -999.0. */
	for (size_t i = 0; i < notation->missing.count; i++) {
		double code;

		if (table_typed_number(table_text_of(notation->missing.items[i]), notation,
		                       &code) &&
		    code == *value)
			*value = NAN;
	}
	return true;
}

#if CPU_X86

/* A mask of the last `count` of 16 bytes. */
TARGET_AVX2 ALWAYS_INLINE __m128i
last_bytes(size_t count)
{
	static _Alignas(32) const uint64_t masks[] = {0, 0, UINT64_MAX, UINT64_MAX};

	return _mm_loadu_si128((const __m128i *)(const void *)((const char *)masks + count));
}

/*
 * The `size` bytes before `end`, from 0 to 16, as digits with zeros in front.  The first `mark`
 * is taken out; *decimals becomes the number of digits after it, or -1.
 */
TARGET_AVX2 ALWAYS_INLINE __m128i
line_up(const char *end, size_t size, char mark, int *decimals)
{
	const __m128i bytes = _mm_loadu_si128((const __m128i *)(const void *)(end - 16));
	const __m128i digits =
		_mm_and_si128(last_bytes(size), _mm_sub_epi8(bytes, _mm_set1_epi8('0')));
	const unsigned marks = (unsigned)_mm_movemask_epi8(
		_mm_cmpeq_epi8(digits, _mm_set1_epi8((char)(mark - '0'))));

	*decimals = 15 - (int)_tzcnt_u32(marks | 1 << 16);
	return _mm_blendv_epi8(_mm_slli_si128(digits, 1), digits,
	                       last_bytes(size_min((size_t)*decimals, 16)));
}

/* Their value; false if one is not a digit. */
TARGET_AVX2 ALWAYS_INLINE bool
read_digits(const char *end, size_t size, char mark, uint64_t *value, int *decimals)
{
	const __m128i digits = line_up(end, size, mark, decimals);
	const __m128i excess = _mm_subs_epu8(digits, _mm_set1_epi8(9));
	const __m128i pairs = _mm_maddubs_epi16(digits, _mm_set1_epi16(1 << 8 | 10));
	const __m128i fours = _mm_madd_epi16(pairs, _mm_set1_epi32(1 << 16 | 100));
	const uint64_t eights = (uint64_t)_mm_cvtsi128_si64(
		_mm_madd_epi16(_mm_packus_epi32(fours, fours), _mm_set1_epi32(1 << 16 | 10000)));

	*value = (eights & UINT32_MAX) * 100000000 + (eights >> 32);
	return _mm_testz_si128(excess, excess);
}

/*
 * 17 to 32 bytes that hold at most 19 significant digits.  These fit the x87's
 * mantissa, so its quotient is rounded once; rounding that again is harmless unless
 * it lies exactly between two doubles.
 */
TARGET_AVX2 static bool
read_long(const char *end, size_t size, char mark, double *value)
{
	uint64_t low, high, mantissa;
	int decimals, high_decimals;

	if (LDBL_MANT_DIG != 64 || size > 32 || !read_digits(end, 16, mark, &low, &decimals) ||
	    !read_digits(end - 16, size - 16, mark, &high, &high_decimals) ||
	    (decimals >= 0 && high_decimals >= 0) || high >= 1000U * (decimals >= 0 ? 10 : 1))
		return false;
	const uint64_t whole =
		high * (decimals >= 0 ? 1000000000000000U : 10000000000000000U) + low;
	decimals = high_decimals >= 0 ? high_decimals + 16 : decimals >= 0 ? decimals : 0;
	if (decimals >= (int)COUNT_OF(POWERS_OF_TEN))
		return false;
	const long double quotient = (long double)whole / POWERS_OF_TEN[decimals];
	memcpy(&mantissa, &quotient, sizeof mantissa);
	*value = (double)quotient;
	return (mantissa & 0x7ff) != 0x400;
}

/* A plain decimal such as -12.5.  Up to 15 digits are exact as a double, so one division rounds. */
TARGET_AVX2 ALWAYS_INLINE bool
read_decimal(struct table_text text, char mark, double *value)
{
	static const double signs[] = {1, -1};
	const bool negative = text.size > 0 && text.bytes[0] == '-';
	const size_t size = text.size - negative;
	const char *const end = text.bytes + text.size;
	uint64_t whole;
	int decimals;

	if (size <= 16) {
		if (!read_digits(end, size, mark, &whole, &decimals) || size <= (decimals >= 0))
			return false;
		*value = (double)(int64_t)whole / POWERS_OF_TEN[decimals > 0 ? decimals : 0];
	} else if (!read_long(end, size, mark, value)) {
		return false;
	}
	*value *= signs[negative];
	return true;
}

/* Byte i of the shuffle that takes out byte `mark`, moving those before it up. */
#define MOVED(mark, i) ((i) > (mark) ? (i) : (i)-1)
#define WITHOUT(m)                                                                                 \
	{                                                                                          \
		-1, MOVED(m, 1), MOVED(m, 2), MOVED(m, 3), MOVED(m, 4), MOVED(m, 5), MOVED(m, 6),  \
			MOVED(m, 7), MOVED(m, 8), MOVED(m, 9), MOVED(m, 10), MOVED(m, 11),         \
			MOVED(m, 12), MOVED(m, 13), MOVED(m, 14), MOVED(m, 15)                     \
	}
#define UNMOVED                                                                                    \
	{                                                                                          \
		0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15                               \
	}

/* By the place of the mark among 16 bytes, or 16 for none.  One in last place stays, and so fails.
 */
static const struct form {
	_Alignas(32) int8_t shuffle[16];
	double divisor;
} FORMS[] = {{WITHOUT(0), 1e15}, {WITHOUT(1), 1e14}, {WITHOUT(2), 1e13}, {WITHOUT(3), 1e12},
             {WITHOUT(4), 1e11}, {WITHOUT(5), 1e10}, {WITHOUT(6), 1e9},  {WITHOUT(7), 1e8},
             {WITHOUT(8), 1e7},  {WITHOUT(9), 1e6},  {WITHOUT(10), 1e5}, {WITHOUT(11), 1e4},
             {WITHOUT(12), 1e3}, {WITHOUT(13), 1e2}, {WITHOUT(14), 1e1}, {UNMOVED, 1},
             {UNMOVED, 1}};

TARGET_AVX2 ALWAYS_INLINE __m256i
load_halves(const void *low, const void *high)
{
	return _mm256_loadu2_m128i(high, low);
}

/*
 * line_up() for two texts, one in each half, given their sizes less one in the upper words.  The
 * place of a leading minus sign is set in *minus.
 */
TARGET_AVX2 ALWAYS_INLINE __m256i
line_up_two(const struct table_text *a, const struct table_text *b, __m256i sizes, char mark,
            __m256i *minus, const struct form **forms)
{
	const __m256i from_end = _mm256_broadcastsi128_si256(
		_mm_setr_epi8(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0));
	const __m256i signs =
		_mm256_broadcastsi128_si256(/* a sign alone is no number */
	                                    _mm_insert_epi8(_mm_set1_epi8('-' - '0'), 0, 15));
	const __m256i bytes =
		_mm256_sub_epi8(load_halves(a->bytes + a->size - 16, b->bytes + b->size - 16),
	                        _mm256_set1_epi8('0'));
	const __m256i first = _mm256_shuffle_epi8(sizes, _mm256_set1_epi8(8));

	*minus = _mm256_and_si256(_mm256_cmpeq_epi8(from_end, first),
	                          _mm256_cmpeq_epi8(bytes, signs));
	*minus = _mm256_and_si256(*minus, bytes);
	const __m256i digits = _mm256_andnot_si256(_mm256_cmpgt_epi8(from_end, first),
	                                           _mm256_xor_si256(bytes, *minus));
	const unsigned marks = (unsigned)_mm256_movemask_epi8(
		_mm256_cmpeq_epi8(digits, _mm256_set1_epi8((char)(mark - '0'))));
	forms[0] = &FORMS[_tzcnt_u32(marks | 1 << 16)];
	forms[1] = &FORMS[_tzcnt_u32(marks >> 16 | 1 << 16)];
	return _mm256_shuffle_epi8(digits, load_halves(forms[0]->shuffle, forms[1]->shuffle));
}

/* read_decimal() for four texts of up to 16 bytes at once. */
TARGET_AVX2 ALWAYS_INLINE bool
read_four(const struct table_text *texts, char mark, double *values)
{
	const __m256i one = _mm256_set1_epi64x(1);
	const __m256i even_sizes = _mm256_sub_epi64(load_halves(texts, texts + 2), one),
		      odd_sizes = _mm256_sub_epi64(load_halves(texts + 1, texts + 3), one);
	const struct form *forms[4];
	__m256i minus[2];

	if (!_mm256_testz_si256(_mm256_or_si256(even_sizes, odd_sizes),
	                        _mm256_setr_epi64x(0, ~15, 0, ~15)))
		return false;
	const __m256i even = line_up_two(texts, texts + 2, even_sizes, mark, minus, forms),
		      odd = line_up_two(texts + 1, texts + 3, odd_sizes, mark, minus + 1,
	                                forms + 2);
	const __m256i positive =
		_mm256_cmpeq_epi64(_mm256_or_si256(_mm256_unpacklo_epi64(minus[0], minus[1]),
	                                           _mm256_unpackhi_epi64(minus[0], minus[1])),
	                           _mm256_setzero_si256());
	const __m256d by =
		_mm256_or_pd(_mm256_setr_pd(forms[0]->divisor, forms[2]->divisor, forms[1]->divisor,
	                                    forms[3]->divisor),
	                     _mm256_andnot_pd(_mm256_castsi256_pd(positive), _mm256_set1_pd(-0.0)));
	const __m256i excess = _mm256_subs_epu8(_mm256_max_epu8(even, odd), _mm256_set1_epi8(9));
	const __m256i tens = _mm256_set1_epi16(1 << 8 | 10),
		      hundreds = _mm256_set1_epi32(1 << 16 | 100);
	const __m256i fours =
		_mm256_packus_epi32(_mm256_madd_epi16(_mm256_maddubs_epi16(even, tens), hundreds),
	                            _mm256_madd_epi16(_mm256_maddubs_epi16(odd, tens), hundreds));
	const __m256i eights = _mm256_permutevar8x32_epi32(
		_mm256_madd_epi16(fours, _mm256_set1_epi32(1 << 16 | 10000)),
		_mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7));
	const __m256d high = _mm256_cvtepi32_pd(_mm256_castsi256_si128(eights)),
		      low = _mm256_cvtepi32_pd(_mm256_extracti128_si256(eights, 1));
	const __m256d whole = _mm256_add_pd(_mm256_mul_pd(high, _mm256_set1_pd(1e8)), low);

	_mm256_storeu_pd(values, _mm256_div_pd(whole, by));
	return _mm256_testz_si256(excess, excess);
}

TARGET_AVX2 static size_t
numbers_avx2(const struct table_text *texts, size_t count, const struct table_notation *notation,
             double *values)
{
	const char mark = notation->decimal;
	const bool doubtful = notation->doubtful_points;

	for (size_t i = 0; i < count;) {
		while (!doubtful && i + 4 <= count && read_four(texts + i, mark, values + i))
			i += 4;
		for (const size_t end = size_min(i + 8, count); i < end; i++)
			if ((!read_decimal(texts[i], mark, &values[i]) ||
			     (doubtful && memchr(texts[i].bytes, '.', texts[i].size) != NULL)) &&
			    !table_field_number(texts[i], notation, &values[i]))
				return i;
	}
	return count;
}

#endif

size_t
table_field_numbers(const struct table_text *texts, size_t count,
                    const struct table_notation *notation, double *values)
{
#if CPU_X86
	if (cpu_level() >= CPU_AVX2 && notation->missing.count == 0)
		return numbers_avx2(texts, count, notation, values);
#endif
	for (size_t i = 0; i < count; i++)
		if (!table_field_number(texts[i], notation, &values[i]))
			return i;
	return count;
}
