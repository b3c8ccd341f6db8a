/* Numbers to and from text: correctly rounded, and the same in every locale. */
#ifndef SLUICE_BASE_NUMBER_H
#define SLUICE_BASE_NUMBER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { NUMBER_TEXT_MAX = 32 };

/*
 * Each reads all `size` bytes or returns false.  A leading + is allowed, blanks
 * are not.  Floats may be "nan" or "inf"; those past the type's range are refused.
 */
bool number_parse_int(const char *text, size_t size, int64_t *value);
bool number_parse_double(const char *text, size_t size, double *value);
bool number_parse_float(const char *text, size_t size, float *value);

/* Each writes the shortest exact form and a NUL into NUMBER_TEXT_MAX bytes; returns the length. */
size_t number_format_int(char *text, int64_t value);
size_t number_format_double(char *text, double value);
size_t number_format_float(char *text, float value);

#ifdef __cplusplus
}
#endif

#endif
