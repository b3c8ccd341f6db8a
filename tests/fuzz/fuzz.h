/*
 * A fuzz target is tests/fuzz/FOLDER_x.c.  `make fuzz` runs it under libFuzzer, from these seeds:
 *
 *   tests/fuzz/FOLDER_x.sh   if there is one, writes sample files into its working folder
 *   tests/fuzz/FOLDER_x/     kept inputs: copy each finding here once it is mended
 *
 * `make check` feeds the same seeds to the target, with no need of clang.
 */
#ifndef SLUICE_TESTS_FUZZ_H
#define SLUICE_TESTS_FUZZ_H

#include <stddef.h>
#include <stdint.h>

/* The target.  It returns 0, frees all that it made, and calls abort() on a wrong answer. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/*
 * The path of a regular file called `name`, such as "run.imm", that holds these
 * bytes.  All such files share one folder.  The path lasts as long as the program.
 */
const char *fuzz_file(const char *name, const void *data, size_t size);

#endif
