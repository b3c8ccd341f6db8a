/* cmocka, with the headers that it needs in front of it. */
#ifndef SLUICE_TESTS_UNIT_H
#define SLUICE_TESTS_UNIT_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/error.h"
#include "base/random.h"

/* Unlike cmocka's own assertions, this one is known to static analysis not to return. */
#define require(condition, ...)                                                                    \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			fail_msg(__VA_ARGS__);                                                     \
			abort();                                                                   \
		}                                                                                  \
	} while (0)

/* For calls that fill a struct error named `err`. */
#define assert_ok(status) require((status) >= 0, "%s", err.text)
#define assert_made(pointer) require((pointer) != NULL, "%s", err.text)

#define assert_near(found, wanted, tolerance)                                                      \
	require(fabs((double)(found) - (double)(wanted)) <= (tolerance), "%.17g is not %.17g",     \
	        (double)(found), (double)(wanted))

#endif
